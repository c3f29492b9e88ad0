import { expect, it } from 'vitest';
import { returnUnsent } from '../../src/engine/replays/feed-replays.ts';
import type { Driver } from '../../src/store/driver.ts';
import { readSendingReplays } from '../../src/store/queries/replays/replays.ts';
import { openInstance, range } from '../conformance/instance.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

describeEachAddressableStore('A cancel', (store) => {
  it('has returned every entry when it answers, though another process takes the same chunk', async () => {
    const { reprise, engine, another } = await openInstance(store);
    const queue = reprise.queue('mail');
    await Promise.all(range(600).map((n) => queue.addFailed(n, { message: 'No', permanent: true })));
    const { replayId } = await reprise.dlq.replayMatching({ confirmCount: 600 });
    let races = 0;
    const wrap = (driver: Driver): Driver => ({
      ...driver,
      async run(mode, statements) {
        const rows = await driver.run(mode, statements);
        if (statements[0]?.name === 'readHeldEntries' && races++ === 0) {
          const { store: other } = engine.runtime;
          for (const replay of await readSendingReplays(other)) await returnUnsent(other, replay);
        }
        return rows;
      },
    });
    await (await another({ wrap })).dlq.cancelReplay(replayId as string);
    expect([races > 0, (await reprise.dlq.stats()).pending]).toEqual([true, 600]);
  });
});
