import { expect, it } from 'vitest';
import { z } from 'zod';
import { RawJson, RetryAfter } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { idsOf, MINUTE, openInstance, range, refusal, START } from '../instance.ts';
import { watchRuns } from '../situations.ts';

const EXACT_PAYLOADS = [
  '{"b":9007199254740993,"a":1.10}',
  ' {\r\n\t"a" : 1 ,"a":2 }\n',
  '"\\u0000 \\ud800 \\/ é 😀 \u2028 \u007f"',
  '"\'; drop table reprise_jobs; -- $1 ?"',
  '1e999',
  '-0',
  '1.0',
  'null',
  '""',
  `${'['.repeat(256)}${']'.repeat(256)}`,
];

describeEachStore('Adding', (store) => {
  it('shows a new job to another process as soon as the add resolves', async () => {
    const { reprise, another } = await openInstance(store);
    const other = await another();
    const { id, duplicate } = await reprise.queue('mail').add({ to: 'a' });
    expect(duplicate).toBe(false);
    expect(await other.reprise.job(id)).toEqual({
      id,
      queue: 'mail',
      group: null,
      orderKey: null,
      status: 'queued',
      running: false,
      attempts: 0,
      createdAt: new Date(START),
      dueAt: new Date(START),
      payload: { to: 'a' },
      payloadText: '{"to":"a"}',
      revisions: [],
      result: null,
      resultTruncated: false,
      progress: null,
      runningAttempt: null,
      history: [],
    });
  });

  it('runs jobs by priority, and then in the order they were added', async () => {
    const instance = await openInstance(store);
    const queue = instance.reprise.queue('mail');
    await queue.add('low', { priority: 'low' });
    await queue.addMany(range(300));
    await queue.add('high', { priority: 'high' });
    const runs = watchRuns(instance, 'mail');
    await instance.reprise.drain();
    expect(runs.map(({ payload }) => payload)).toEqual(['high', ...range(300), 'low']);
  });

  it('holds a delayed job back until its time, whatever its priority', async () => {
    const instance = await openInstance(store);
    const runs = watchRuns(instance, 'mail');
    await instance.reprise.queue('mail').add('later', { delay: '10s', priority: 'high' });
    await instance.reprise.queue('mail').add('now');
    await instance.reprise.advance('1m');
    expect(runs).toMatchObject([
      { payload: 'now', at: START },
      { payload: 'later', at: START + 10_000 },
    ]);
  });

  it('gives every job its own id when processes add at once', async () => {
    const first = await openInstance(store);
    const queues = [first, await first.another(), await first.another()].map(({ reprise }) => reprise.queue('mail'));
    const added = await Promise.all(queues.flatMap((queue) => range(20).map((size) => queue.addMany(range(size)))));
    expect(new Set(idsOf(added.flat())).size).toBe(3 * 190);
    expect(await first.dlq.stats()).toMatchObject({ queued: 3 * 190 });
  });

  it.each([
    ['is not JSON', new RawJson('{"a":'), 'invalid_json'],
    ['holds NaN', { a: Number.NaN }, 'invalid_payload'],
    ['is too large', { a: 'x'.repeat(100) }, 'too_large'],
    ['does not match the schema', 5, 'invalid_payload'],
  ])('adds none of a list when one payload %s', async (_, bad, code) => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue<unknown>('mail', { maxPayloadBytes: 50, schema: z.object({}) });
    const beside = queue.add({});
    await expect(queue.addMany([{}, bad, {}])).rejects.toMatchObject(refusal(code));
    expect(idsOf((await dlq.jobs({ q: (await beside).id })).items)).toEqual(idsOf((await dlq.jobs()).items));
  });

  it('adds none of a list that the database refuses halfway, and keeps the add beside it', async () => {
    const { reprise, dlq } = await openInstance(store, {
      wrap: (driver) => ({
        ...driver,
        run: (mode, statements) =>
          driver.run(
            mode,
            statements.map((statement) => ({
              ...statement,
              input: statement.input?.map((column) => ({
                ...column,
                values: column.values.map((value) => (value === '"refused"' ? null : value)),
              })),
            })),
          ),
      }),
    });
    const queue = reprise.queue('mail');
    const results = await Promise.allSettled([queue.addMany([...range(600), 'refused']), queue.add('kept')]);
    expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
    expect(await dlq.jobs()).toMatchObject({ total: 1, items: [{ status: 'queued' }] });
  });

  it('keeps the bytes of a payload through viewing, delivery and replay', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail', { retry: { maxRetries: 0 } });
    const delivered: string[] = [];
    queue.work(({ payloadText }) => {
      delivered.push(payloadText);
      throw new Error('Down');
    });
    const ids = idsOf(await queue.addMany(EXACT_PAYLOADS.map((text) => new RawJson(text))));
    await reprise.drain();
    await dlq.replayMany(ids);
    await reprise.drain();
    expect(delivered).toEqual([...EXACT_PAYLOADS, ...EXACT_PAYLOADS]);
    for (const [index, id] of ids.entries()) {
      expect((await reprise.job(id))?.payloadText).toBe(EXACT_PAYLOADS[index]);
      expect((await dlq.get(id))?.payloadText).toBe(EXACT_PAYLOADS[index]);
    }
  });

  it.each([
    ['plain text', 'xx'],
    ['two-byte letters', 'é'],
    ['escapes', '\\"'],
  ])('takes exactly 1 MiB of %s, and not a byte more', async (_, twoBytes) => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue('mail');
    const text = `"${twoBytes.repeat(2 ** 19 - 1)}"`;
    for (const { id } of await queue.addMany([new RawJson(text), new RawJson(text)])) {
      expect((await reprise.job(id))?.payloadText === text).toBe(true);
    }
    await expect(queue.add(new RawJson(`${text} `))).rejects.toMatchObject(refusal('too_large'));
  });

  it('takes over failed work as attempt 1, and retries it on schedule', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const runs = watchRuns(instance, 'mail');
    const { id } = await reprise.queue('mail').addFailed({ user_id: 7 }, { message: 'Busy', code: 503, step: 'send' });
    expect(await dlq.get(id)).toMatchObject({
      status: 'retrying',
      attempts: 1,
      retriesUsed: 0,
      userId: '7',
      error: 'Busy',
      errorDetail: '503',
      step: 'send',
      history: [{ number: 1, trigger: 'first', outcome: 'failed' }],
    });
    await reprise.advance('1h');
    expect(runs).toMatchObject([{ id, at: START + MINUTE }]);
    expect(await dlq.stats()).toMatchObject({ resolved: 1, queued: 0, retrying: 0 });
  });

  it('follows what the error of failed work says, whatever the schema says of its payload', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue<unknown>('mail', { schema: z.string() });
    const permanent = await queue.addFailed(1, { message: 'Gone', permanent: true });
    const later = await queue.addFailed(2, new RetryAfter('7s'));
    expect(await dlq.get(permanent.id)).toMatchObject({ status: 'pending', reason: 'permanent', nextRetryAt: null });
    expect(await dlq.get(later.id)).toMatchObject({ status: 'retrying', nextRetryAt: new Date(START + 7000) });
  });
});
