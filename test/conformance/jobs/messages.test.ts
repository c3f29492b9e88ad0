import { expect, it } from 'vitest';
import type { Job } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, openInstance, START } from '../instance.ts';

const BODIES = [
  Buffer.from('{ "id": 12345678901234567890,\r\n "a": 1.50 }\n'),
  Buffer.from('\uFEFF{"id":2}'),
  Buffer.from('<order id="3">é\r\n</order>'),
  Buffer.from('{"cut": '),
  Buffer.from([0, 255, 128, 10]),
  Buffer.from('a\0b'),
  Buffer.alloc(0),
];

const HEADERS = {
  text: 'a\0b',
  long: 2n ** 63n - 1n,
  time: new Date(5000),
  bytes: Buffer.from([0, 200]),
  nested: { list: [1.5, -0, Number.NaN, null, true], $bytes: { $bytes: 'not bytes' } },
};

describeEachStore('Messages', (store) => {
  it('gives a handler the exact bytes, the typed headers, the content type and the origin', async () => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue('any', { body: 'any' });
    const origin = { system: 'rabbitmq', queue: 'billing', properties: { timestamp: 7n } };
    await queue.addMany(BODIES, { headers: HEADERS, contentType: 'text/plain', origin });
    const jobs: Job[] = [];
    queue.work((job) => void jobs.push(job), { concurrency: 1 });
    await reprise.advance('1s');
    expect(jobs.map((job) => job.body)).toEqual(BODIES);
    expect(jobs.map((job) => job.payload).slice(1)).toEqual([{ id: 2 }, null, null, null, null, null]);
    for (const job of jobs) expect([job.headers, job.contentType, job.origin]).toEqual([HEADERS, 'text/plain', origin]);
  });

  it('takes bytes only on a queue that asks for them, and measures them before they are encoded', async () => {
    const { reprise } = await openInstance(store);
    await expect(reprise.queue('plain').add(Buffer.from('{}'))).rejects.toThrow(/body: any/);
    const queue = reprise.queue('any', { body: 'any', maxPayloadBytes: 100 });
    await queue.add(Buffer.alloc(100, 255));
    await expect(queue.add(Buffer.alloc(101, 255))).rejects.toThrow(/larger than the limit of 100/);
    await expect(queue.add({}, { headers: { big: 'x'.repeat(70_000) } })).rejects.toThrow(/headers is larger/);
    await expect(queue.add({}, { headers: { map: new Map() as never } })).rejects.toThrow(/header "map" must be/);
  });

  it('records when a message failed, and replays it as it came', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('any', { body: 'any', retry: { maxRetries: 0 } });
    const failedAt = new Date(START - HOUR);
    const { id } = await queue.addFailed(BODIES[4], new Error('no'), { headers: HEADERS, failedAt });
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', lastFailedAt: failedAt });
    const seen: unknown[] = [];
    queue.work(({ body, headers }) => void seen.push(body, headers));
    await dlq.replay(id);
    await reprise.advance('1s');
    expect(seen).toEqual([BODIES[4], HEADERS]);
  });
});
