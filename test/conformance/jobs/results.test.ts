import { expect, it } from 'vitest';
import { PermanentError } from '../../../src/index.ts';
import type { Driver } from '../../../src/store/driver.ts';
import { describeEachStore } from '../../support/stores.ts';
import { openInstance, range, refusal } from '../instance.ts';

describeEachStore('Waiting for a result', (store) => {
  it('lasts through retries, in any process', async () => {
    const { reprise, another } = await openInstance(store);
    const queue = reprise.queue('sums', { retry: { delays: ['1m'] } });
    queue.work(({ attempt }) =>
      attempt === 1 ? Promise.reject(new Error('Down')) : { at: new Date(0), text: '\u001b[1m' },
    );
    const { id } = await queue.add(1);
    const waiting = [queue.result(id), (await another()).reprise.queue('sums').result(id)];
    await reprise.drain();
    await expect(queue.result(id, { timeout: 0 })).rejects.toMatchObject(refusal('timed_out'));
    await reprise.advance('1m');
    const result = { at: '1970-01-01T00:00:00.000Z', text: '\u001b[1m' };
    expect(await Promise.all([...waiting, queue.result(id, { timeout: 0 })])).toEqual([result, result, result]);
  });

  it('gives exactly what was returned, or says why it cannot', async () => {
    const { reprise } = await openInstance(store, { secrets: ['top-secret'] });
    const link = 'https://files.example/report.pdf?X-Amz-Security-Token=abc&X-Amz-Signature=0f1e2d';
    const exact = [undefined, null, 0, '', false, 'x'.repeat(16_000), '"'.repeat(500_000), range(10_000), { link }];
    const lost: [unknown, RegExp][] = [
      ['é'.repeat(600_000), /too large/],
      [{ link, rows: 'x'.repeat(1_100_000) }, /too large/],
      [`${link}&top-secret`, /masked/],
      [{ link, header: 'Bearer abcdef123456' }, /masked/],
      [['x'.repeat(20_000), 'top-secret'], /masked/],
      [{ url: 'https://example.com/top-secret' }, /masked/],
      [{ total: 1n }, /JSON cannot hold/],
      [{ seen: new Set([1]) }, /JSON cannot hold/],
      [[NaN], /JSON cannot hold/],
    ];
    const values = [...exact, ...lost.map(([value]) => value)];
    const queue = reprise.queue<number>('echo');
    queue.work(({ payload }) => values[payload]);
    const added = await queue.addMany(range(values.length));
    await reprise.drain();
    expect(await Promise.allSettled(added.map(({ id }) => queue.result(id)))).toMatchObject([
      ...exact.map((value) => ({ status: 'fulfilled', value })),
      ...lost.map(([, words]) => ({ reason: { code: 'result_not_kept', message: expect.stringMatching(words) } })),
    ]);
    const shown = JSON.stringify(await Promise.all(added.map(({ id }) => reprise.job(id))));
    expect(shown).not.toMatch(/0f1e2d|top-secret|x{17000}/);
  });

  it('does not take a masked result for the real one after an export and an import', async () => {
    const { reprise, dlq } = await openInstance(store, { secrets: ['top-secret'] });
    const queue = reprise.queue('mail');
    queue.work(() => 'top-secret');
    await queue.addFailed(1, new Error('Down'));
    await reprise.advance('1h');
    const entries = [];
    for await (const entry of await dlq.export({ status: 'resolved' })) entries.push(entry);
    const other = await openInstance(store);
    const imported = other.reprise.queue('mail');
    await other.dlq.import(entries);
    const [{ id }] = (await other.dlq.search({ status: 'resolved' })).events;
    await expect(imported.result(id)).rejects.toMatchObject(refusal('result_not_kept'));
  });

  it('rejects for a job that dies, is discarded, is removed or is unknown', async () => {
    const { reprise, dlq, another } = await openInstance(store);
    const queue = reprise.queue('mail');
    queue.work(() => Promise.reject(new PermanentError('No such address')));
    const add = async (delay: number) => (await queue.add(1, { delay })).id;
    const [dead, discarded, removed] = [await add(0), await add(1000), await add(1000)];
    const elsewhere = (await reprise.queue('other').add(1)).id;
    const remote = (await another()).reprise.queue('mail');
    const ends = Promise.allSettled(
      [dead, discarded, removed, elsewhere, 'job_999', 'A-17'].map((id) => remote.result(id)),
    );
    await reprise.drain();
    await dlq.discard(discarded);
    await dlq.remove(removed);
    expect(await ends).toMatchObject([
      {
        reason: {
          ...refusal('job_failed', { reason: 'permanent' }),
          message: expect.stringContaining('No such address'),
        },
      },
      { reason: refusal('job_discarded') },
      ...range(4).map(() => ({ reason: refusal('not_found') })),
    ]);
  });

  it('ends at a timeout, an abort or a close, and leaves the job alone', async () => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue('mail');
    const { id } = await queue.add(1);
    const untilClosed = queue.result(id).catch((error) => error);
    await expect(queue.result(id, { timeout: 20 })).rejects.toMatchObject(refusal('timed_out'));
    await expect(queue.result(id, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({ name: 'TimeoutError' });
    expect(await reprise.job(id)).toMatchObject({ status: 'queued' });
    await reprise.close();
    expect(await untilClosed).toMatchObject(refusal('closed'));
    await expect(queue.result(id)).rejects.toMatchObject(refusal('closed'));
  });

  it('shares its queries among all the waiters', async () => {
    const { reprise, another } = await openInstance(store);
    const queue = reprise.queue<number>('sums');
    queue.work(({ payload }) => payload * 2);
    const added = await queue.addMany(range(1500));
    await reprise.drain();
    let queries = 0;
    const wrap = (driver: Driver): Driver => ({
      ...driver,
      run(...given) {
        queries++;
        return driver.run(...given);
      },
    });
    const remote = (await another({ wrap })).reprise.queue('sums');
    queries = 0;
    expect(await Promise.all(added.map(({ id }) => remote.result(id)))).toEqual(range(1500).map((n) => n * 2));
    expect(queries).toBe(2);
  });
});
