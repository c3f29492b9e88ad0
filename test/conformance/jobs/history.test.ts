import { expect, it } from 'vitest';
import { describeEachStore } from '../../support/stores.ts';
import { MINUTE, openInstance, range, START } from '../instance.ts';

const revoked = Proxy.revocable({}, {});
revoked.revoke();

const refused = Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });

const THROWN: [thrown: unknown, error: string][] = [
  ['plain text', 'plain text'],
  [undefined, 'The handler threw undefined'],
  [Symbol('odd'), 'The handler threw Symbol(odd)'],
  [revoked.proxy, 'an object that cannot be written as JSON'],
  [new Error('fetch failed', { cause: new AggregateError([refused], '') }), 'fetch failed: connect ECONNREFUSED'],
  [new Error('a\0b \ud83d c'), 'a\ufffdb \ufffd c'],
  [new Error(`${'x'.repeat(1998)}😀😀`), `${'x'.repeat(1998)}…`],
  [new Error('{"json":[1.10]}'), '{"json":[1.10]}'],
  [new Error('007'), '007'],
];

describeEachStore('History', (store) => {
  it('keeps each attempt with its trigger, actor, times, steps, logs and result', async () => {
    const { reprise, dlq, clock } = await openInstance(store);
    const queue = reprise.queue('mail', { retry: { delays: ['1m'] } });
    queue.work(async ({ step, log, attempt, recordResponse }) => {
      await step('render', () => log('attempt', { attempt }));
      clock.skip(250);
      await step('send', () => {
        recordResponse(attempt < 3 ? 503 : 200, 'reply');
        if (attempt < 3) throw refused;
      });
      return { sent: true };
    });
    const { id } = await queue.add(1);
    await reprise.advance('1h');
    await dlq.as('on-call').replay(id);
    await reprise.drain();

    const failure = { outcome: 'failed', step: 'send', errorDetail: 'ECONNREFUSED', stack: refused.stack, actor: null };
    const job = await reprise.job(id);
    expect(job).toMatchObject({ status: 'resolved', attempts: 3, result: { sent: true } });
    expect(job?.history).toMatchObject([
      {
        ...failure,
        number: 1,
        trigger: 'first',
        startedAt: new Date(START),
        durationMs: 250,
        steps: [
          { name: 'render', outcome: 'succeeded' },
          { name: 'send', outcome: 'failed' },
        ],
        logs: [{ message: 'attempt {"attempt":1}' }],
        response: { status: 503, body: 'reply' },
      },
      { ...failure, number: 2, trigger: 'automatic', startedAt: new Date(START + 250 + MINUTE) },
      { number: 3, trigger: 'replay', actor: 'on-call', outcome: 'succeeded', error: null, step: null },
    ]);
    expect((await dlq.get(id))?.history).toEqual(job?.history);
  });

  it('records anything that is thrown in the same readable words', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue<number>('mail');
    queue.work(({ payload }) => {
      throw THROWN[payload]?.[0];
    });
    const added = await queue.addMany(range(THROWN.length));
    await reprise.drain();
    const entries = await Promise.all(added.map(({ id }) => dlq.get(id)));
    expect(entries).toMatchObject(THROWN.map(([, error]) => ({ error, history: [{ error }] })));
  });

  it('stores binary bytes readably wherever they turn up', async () => {
    const { reprise, dlq } = await openInstance(store);
    const binary = 'a\0\x1b\udc00z';
    const readable = 'a\ufffd\ufffd\ufffdz';
    const queue = reprise.queue('mail');
    queue.work(async ({ step, log, recordResponse }) => {
      log(binary);
      recordResponse(500, binary);
      await step(binary, () => Promise.reject(Object.assign(new Error(binary), { code: binary })));
    });
    const { id } = await queue.add({ event: binary, type: binary, user_id: binary });
    await reprise.drain();
    expect(await dlq.get(id)).toMatchObject({
      error: readable,
      errorDetail: readable,
      step: readable,
      eventName: readable,
      eventType: readable,
      userId: binary,
      history: [{ logs: [{ message: readable }], response: { body: readable } }],
    });
  });

  it('shows the latest failure on the entry, and clears a step that it does not have', async () => {
    const { reprise, dlq, worker } = await openInstance(store);
    const { id } = await reprise.queue('mail').addFailed(1, { message: 'Busy', code: 503, step: 'send' });
    const before = await dlq.replay(id);
    await worker.fail(await worker.claimOne('mail'));
    const after = await dlq.get(id);
    expect(after).toMatchObject({ error: 'Down', errorDetail: null, step: null });
    expect(after?.causeId).not.toBe(before.causeId);
  });

  it.each([
    ['an object that just fits', { a: 'x'.repeat(16_376) }, false],
    ['an object one character too long', { a: 'x'.repeat(16_377) }, true],
    ['a string that just fits', 'x'.repeat(16_382), false],
    ['a long string', 'x'.repeat(100_000), true],
    ['a long result that JSON cannot hold', [1n, 'x'.repeat(100_000)], true],
  ])('says whether a result was cut: %s', async (_, value, resultTruncated) => {
    const { reprise } = await openInstance(store);
    reprise.queue('mail').work(() => value);
    const { id } = await reprise.queue('mail').add(1);
    await reprise.drain();
    const kept = { resultTruncated, result: resultTruncated ? expect.stringMatching(/x{16000}…$/) : value };
    expect(await reprise.job(id)).toMatchObject({ ...kept, history: [kept] });
  });

  it('keeps a secret out of all that it stores', async () => {
    const { reprise } = await openInstance(store, { secrets: ['hunter2-key'] });
    const queue = reprise.queue('mail', { retry: { every: 0 } });
    queue.work(({ attempt, log }) => {
      log({ key: 'hunter2-key' });
      if (attempt === 1) throw new Error('Refused hunter2-key');
      return { key: 'hunter2-key' };
    });
    const { id } = await queue.add(1);
    await reprise.drain();
    const job = await reprise.job(id);
    expect(job).toMatchObject({ result: { key: '[redacted]' }, history: [{ error: 'Refused [redacted]' }, {}] });
    expect(JSON.stringify(job)).not.toContain('hunter2');
  });
});
