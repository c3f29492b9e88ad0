import { expect, it } from 'vitest';
import { PermanentError } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { openInstance } from '../instance.ts';

describeEachStore('Messages in the DLQ', (store) => {
  async function start() {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('any', { body: 'any' });
    const fail = async (body: Buffer, headers?: Record<string, string | bigint | Buffer>) =>
      (await queue.addFailed(body, new PermanentError('no'), { headers })).id;
    const json = await fail(Buffer.from('{"a":1}'), { 'X-Tenant': 'acme', offset: 2n ** 60n + 1n, cookie: 'private' });
    const text = await fail(Buffer.from('<AAAA/>'), { 'x-tenant': Buffer.from('acme'), long: 'x'.repeat(9000) });
    const binary = await fail(Buffer.alloc(6));
    return { reprise, dlq, queue, json, text, binary };
  }

  it('finds messages by a header or by their text, and never by a credential or by Base64', async () => {
    const { dlq, json, text, binary } = await start();
    const cases: [string[], string[]][] = [
      [['$headers.x-TENANT=acme'], [json, text]],
      [['$headers.x-tenant=acme', 'a=1'], [json]],
      [['!$headers.x-tenant'], [binary]],
      [[`$headers.offset>${2n ** 60n}`], [json]],
      [['$headers.cookie~priv'], []],
      [['.~AAAA'], [text]],
      [['!a'], [text, binary]],
    ];
    for (const [where, ids] of cases) {
      const found = [(await dlq.search({ where })).events, (await dlq.jobs({ where })).items];
      for (const list of found) expect(list.map(({ id }) => id).sort(), String(where)).toEqual(ids.toSorted());
    }
  });

  it('patches JSON bodies, and leaves the others pending', async () => {
    const { reprise, dlq, queue } = await start();
    const seen: unknown[] = [];
    queue.work(({ payload, headers }) => void seen.push([payload, headers['X-Tenant']]));
    await dlq.replayMatching({ filter: {}, confirmCount: 3, patch: { b: 2 } });
    await reprise.advance('1m');
    expect(seen).toEqual([[{ a: 1, b: 2 }, 'acme']]);
    expect(await dlq.stats()).toMatchObject({ pending: 2, resolved: 1 });
  });
});
