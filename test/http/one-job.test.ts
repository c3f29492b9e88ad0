import { expect, test } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { gate, waitForJob } from '../support/live-reprise.ts';
import { startApi } from '../support/start-api.ts';

const refused = (status: number, code: string) => ({ status, json: { error: { code } } });

test('a job is added for a time, replaced, found, changed and cancelled', async () => {
  const { post, get, send, reprise } = await startApi();
  const at = new Date(reprise.clock.now() + 60_000).toISOString();
  const add = (payload: number) => post(`/v1/queues/orders/jobs?key=a/b&on_duplicate=replace&run_at=${at}`, payload);
  const { id } = (await add(1)).json;
  expect((await add(2)).json).toEqual({ id, duplicate: true });
  expect((await get('/v1/admin/queues/orders/find?key=a/b')).json).toMatchObject({ id, due_at: at });
  expect((await get(`/v1/admin/jobs/${id}`)).json.payload).toBe(2);

  const changed = await send('PATCH', `/v1/admin/jobs/${id}`, { run_at: '2020-01-01T00:00:00Z', priority: 'high' });
  expect(changed.json.due_at).toBe(new Date(reprise.clock.now()).toISOString());
  expect((await post('/v1/admin/queues/orders/cancel', { key: 'a/b' })).json).toEqual({ id, cancelled: true });
  expect((await post(`/v1/admin/jobs/${id}/cancel`)).json).toEqual({ id, cancelled: false });
  expect((await reprise.dlq.audit({ target: id })).items.map(({ action }) => action)).toEqual([
    'discard',
    'update_job',
    'read_payload',
  ]);

  expect(await get('/v1/admin/queues/orders/find?key=a/b')).toMatchObject(refused(404, 'not_found'));
  expect(await post('/v1/admin/queues/ordres/cancel', { key: 'a/b' })).toMatchObject(refused(404, 'unknown_queue'));
  expect(await send('PATCH', `/v1/admin/jobs/${id}`, { priority: 'low' })).toMatchObject(refused(409, 'wrong_status'));
  expect(await post(`/v1/queues/orders/jobs?run_at=${at}&delay=1s`, 1)).toMatchObject(refused(400, 'invalid_input'));
});

test('progress and results keep their keys, and are hidden from viewers', async () => {
  const { get, orders, reprise, url, fail } = await startApi();
  const viewer = apiClient(url, (await reprise.tokens.create({ name: 'wall', role: 'viewer' })).token);
  const { opened, open } = gate();
  orders.work(async ({ progress, log, step }) => {
    progress({ rowsDone: 'private' });
    log('private');
    await step('copy', () => opened);
    return { invoiceId: 7 };
  });
  const { id } = await orders.add(1);
  const draining = reprise.drain();
  await waitForJob(reprise, id, { runningAttempt: { step: 'copy' } });
  for (const path of [`/v1/admin/jobs/${id}`, `/v1/admin/jobs/${id}/progress`]) {
    expect((await get(path)).json).toMatchObject({
      progress: { rowsDone: 'private' },
      running_attempt: { logs: [{ message: 'private' }] },
    });
    const { text, json } = await viewer.get(path);
    expect(json.running_attempt.step).toBe('copy');
    expect(text).not.toContain('private');
  }

  expect(await get(`/v1/admin/jobs/${id}/result`)).toMatchObject(refused(409, 'timed_out'));
  const waiting = get(`/v1/admin/jobs/${id}/result?timeout=30s`);
  open();
  await draining;
  expect((await waiting).json).toEqual({ id, result: { invoiceId: 7 } });
  expect((await viewer.get(`/v1/admin/jobs/${id}/result`)).status).toBe(403);
  expect(await get(`/v1/admin/jobs/${await fail()}/result`)).toMatchObject(refused(409, 'job_failed'));
});
