import { expect, test } from 'vitest';
import { PermanentError, RepriseError } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { openInstance } from '../instance.ts';

describeEachStore('an unfinished bulk action', (store) => {
  test('delays only the actions on its own entries', async () => {
    const { reprise, dlq, another, engine } = await openInstance(store);
    for (const queue of ['mail', 'orders']) await reprise.queue(queue).addFailed({}, new PermanentError('Refused'));
    reprise.queue('orders').work(() => {});
    const stuck = await another({
      wrap: (driver) => ({
        ...driver,
        async run(mode, statements) {
          if (statements.some(({ name }) => name === 'takeBulkChunk')) throw new RepriseError('unavailable', 'Stuck');
          return driver.run(mode, statements);
        },
      }),
    });
    const mail = { filter: { queue: 'mail' }, confirmCount: 1 };
    await expect(stuck.dlq.discardMatching(mail)).rejects.toThrow('Stuck');

    await dlq.replayMatching({ filter: { queue: 'orders' }, confirmCount: 1, canary: 1 });
    await engine.parts.upkeep.feed();
    expect((await dlq.replays()).items).toMatchObject([{ sent: 1 }]);
    expect(await dlq.stats()).toMatchObject({ pending: 1, discarded: 0 });
    await expect(dlq.replayMatching(mail)).rejects.toMatchObject({ code: 'count_mismatch' });
    expect(await dlq.stats()).toMatchObject({ pending: 0, discarded: 1 });
  });
});
