import { expect, test } from 'vitest';
import { startApi } from '../support/start-api.ts';

const DLQ = '/v1/admin/dlq';

test('an action on one entry answers with it, and a wrong move with 409 and its status', async () => {
  const api = await startApi();
  api.orders.work(() => {});
  const id = await api.fail();
  const act = (verb: string) => api.post(`${DLQ}/${id}/${verb}`);
  expect(await act('restore')).toMatchObject({ status: 409, json: { status: 'pending' } });
  expect((await act('discard')).json).toMatchObject({ id, status: 'discarded' });
  expect((await act('restore')).json).toMatchObject({ id, status: 'pending' });

  await api.post('/v1/admin/queues/orders/pause');
  expect(await act('replay')).toMatchObject({ status: 409, json: { error: { code: 'queue_paused' } } });
  await api.post('/v1/admin/queues/orders/resume');
  const both = await Promise.all([act('replay'), act('replay')]);
  expect(both.map(({ status, json }) => `${status} ${json.status}`).sort()).toEqual(['200 replaying', '409 replaying']);

  await api.reprise.drain();
  expect((await api.get(`${DLQ}/${id}`)).json.history[1]).toMatchObject({ trigger: 'replay', actor: 'token:admin' });
  expect((await act('discard')).json).toMatchObject({ error: { code: 'wrong_status' }, status: 'resolved' });
  expect((await api.send('DELETE', `${DLQ}/${id}`)).json).toMatchObject({ id, status: 'resolved' });
  expect(await api.countJobs()).toBe(0);
});

test('selected ids each get a result, and an empty list touches nothing', async () => {
  const api = await startApi();
  const id = await api.fail();
  await api.post(`${DLQ}/remove`, { ids: [] });
  expect((await api.post(`${DLQ}/discard`, { ids: [id, 'job_999999'] })).json.results).toMatchObject([
    { id, ok: true, status: 'discarded' },
    { id: 'job_999999', ok: false, error: { code: 'not_found' } },
  ]);
});

test('retry-waiting takes an optional filter', async () => {
  const api = await startApi();
  await api.fail({ event: 'a' }, { permanent: false });
  expect((await api.post(`${DLQ}/retry-waiting`, { filter: { event_name: 'b' } })).json.queued).toBe(0);
  expect((await api.post(`${DLQ}/retry-waiting`)).json).toEqual({ queued: 1, remaining: 0 });
});

test('replay-matching: a dry run, a stale count, then as_of, each audited', async () => {
  const api = await startApi();
  const replay = (body: object) => api.post(`${DLQ}/replay-matching`, { filter, ...body });
  const filter = { error_code: 'permanent', from: '2020-01-01T00:00:00.000Z' };
  const id = await api.fail();
  const { as_of, ...dryRun } = (await replay({ dry_run: true })).json;
  expect(dryRun).toEqual({ matched: 1, dry_run: true, max_per_request: 50_000 });

  await api.reprise.advance('1s');
  await api.fail();
  expect(await replay({ confirm_count: 1 })).toMatchObject({
    status: 409,
    json: { error: { code: 'count_mismatch' }, matched: 2 },
  });
  const { replay_id, ...done } = (await replay({ confirm_count: 1, as_of, rate: 5 })).json;
  expect(done).toEqual({ matched: 1, queued: 1, remaining: 0 });
  expect((await api.get(`${DLQ}?status=retrying&replay_id=${replay_id}`)).json.events).toMatchObject([{ id }]);

  const audited = { action: 'replay_matching', actor: 'token:admin', filter };
  expect((await api.get('/v1/admin/audit')).json.items).toMatchObject([
    { ...audited, outcome: 'done', count: 1 },
    { ...audited, outcome: 'refused', count: 2 },
    { ...audited, outcome: 'dry_run', count: 1 },
  ]);
});

test('the other matching calls name what they did', async () => {
  const api = await startApi();
  await api.fail();
  for (const [verb, done] of Object.entries({ discard: 'discarded', restore: 'restored', remove: 'removed' })) {
    const { json } = await api.post(`${DLQ}/${verb}-matching`, { filter: { status: 'all' }, confirm_count: 1 });
    const undo = verb === 'discard' && { audit_id: expect.stringMatching(/^audit_/) };
    expect(json).toEqual({ matched: 1, [done]: 1, remaining: 0, ...undo });
  }
});
