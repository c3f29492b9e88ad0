import { expect, it } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { startApi } from '../support/start-api.ts';

const ALL = '/v1/admin/schedules';
const ONE = `${ALL}/a%2Fb`;
const NEW = { name: 'a/b', queue: 'orders', cron: '30 2 * * *' };

it("keeps a payload's bytes through an edit and into each run, and from a viewer, and audits every action", async () => {
  const api = await startApi();
  const payloads: string[] = [];
  api.orders.work(({ payloadText }) => void payloads.push(payloadText));
  const created = await api.post(ALL, `${JSON.stringify(NEW).slice(0, -1)},"payload":${EXACT_JSON}}`);
  expect(created.json).toMatchObject({
    status: 'active',
    timezone: 'UTC',
    retries: 3,
    suspend_after: 5,
    description: 'At 02:30',
  });
  const edited = await api.send('PATCH', ONE, { timezone: 'Asia/Tokyo', retries: 0 });
  expect(edited.json).toMatchObject({ cron: NEW.cron, retries: 0, next_run_at: expect.stringContaining('T17:30:00') });
  expect(edited.text).toContain(EXACT_JSON);

  for (const verb of ['pause', 'run', 'resume']) expect((await api.post(`${ONE}/${verb}`)).status).toBe(200);
  expect((await api.post(`${ONE}/run`)).json.error.code).toBe('run_unfinished');
  await api.reprise.drain();
  await api.reprise.advance('1d');
  expect(payloads).toEqual([EXACT_JSON, EXACT_JSON]);
  const viewer = apiClient(api.url, (await api.reprise.tokens.create({ name: 'v', role: 'viewer' })).token);
  expect((await viewer.get(ONE)).text).not.toContain('payload');

  await api.send('DELETE', ONE);
  await api.reprise.advance('1d');
  expect([(await api.get(ONE)).status, payloads.length]).toEqual([404, 2]);
  const { items } = await api.reprise.dlq.audit({ target: 'a/b' });
  const actions = items.map(({ action }) => action).reverse();
  expect(actions.filter((action) => action !== 'read_payload')).toEqual(
    ['create', 'update', 'pause', 'run', 'resume', 'delete'].map((verb) => `${verb}_schedule`),
  );
  expect((await api.post(ALL, NEW)).json).toMatchObject({ status: 'active', payload: {} });
});

it.each([
  [{ cron: '0 0 31 4 *' }, 400, 'cron: cannot use the cron "0 0 31 4 *"'],
  [{ timezone: 'CEST+1' }, 400, 'timezone: there is no time zone "CEST+1"'],
  [{ retries: -1 }, 400, 'retries: must be 0, 1, 2 or 3'],
  [{ notify: ['ops'] }, 400, 'no channel "ops"'],
  [{ suspendAfter: 1 }, 400, 'Did you mean "suspend_after"?'],
  [{ command: ['ls'] }, 400, 'unknown name "command"'],
  [{ queue: 'order' }, 404, 'Did you mean "orders"?'],
  [{ name: 'taken' }, 409, 'already a schedule "taken"'],
])('refuses a schedule with %j', async (wrong, status, words) => {
  const api = await startApi();
  await api.post(ALL, { ...NEW, name: 'taken' });
  expect(await api.post(ALL, { ...NEW, ...wrong })).toMatchObject({
    status,
    json: { error: { message: expect.stringContaining(words) } },
  });
  expect((await api.get(ALL)).json.total).toBe(1);
});

it("lets nobody add to a channel's queue", async () => {
  const api = await startApi();
  api.reprise.channel('ops', { slack: { url: 'http://127.0.0.1:1' } });
  expect((await api.post('/v1/queues/reprise:notify:ops/jobs', {})).status).toBe(400);
});
