import { expect, test } from 'vitest';
import { includesQueue } from '../../src/core/access/scope.ts';
import { createHandler } from '../../src/http/index.ts';
import { apiClient } from '../support/api-client.ts';
import { startApi } from '../support/start-api.ts';
import { describeEachStore } from '../support/stores.ts';
import { PASSWORD, visitor } from '../support/visitor.ts';
import { startTwoSides } from './two-sides.ts';

test('a pattern matches what the same regular expression does, for every short pattern and name', () => {
  const texts = (letters: string, length: number): string[] =>
    length === 0 ? [''] : ['', ...texts(letters, length - 1).flatMap((rest) => [...letters].map((one) => one + rest))];
  const wrong = texts('ab*', 5).flatMap((pattern) => {
    const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`);
    return texts('ab', 5).filter((name) => includesQueue({ queues: [pattern] }, name) !== expected.test(name));
  });
  expect(wrong).toEqual([]);
  for (const pattern of ['A*', 'a_', 'a%', 'a.', 'a?', '[a]b'])
    expect(includesQueue({ queues: [pattern] }, 'ab')).toBe(false);
});

describeEachStore('scopes', (store) => {
  test("counts, the audit log and searches cover exactly the caller's scope", async () => {
    const { reprise, as, mine, outside } = await startTwoSides(store);
    const get = async (path: string, scope = {}) =>
      JSON.parse((await as({ role: 'operator', ...scope })('GET', `/v1/admin/${path}`)).text);
    const billing = { queues: ['billing-*'] };
    for (const path of ['dlq/stats', 'insights', 'jobs', 'dlq', 'dlq/causes']) {
      expect(await get(path, billing), path).toEqual(await get(`${path}?queue=billing-eu`));
      expect(await get(path, billing), path).not.toEqual(await get(path));
      expect(await get(`${path}?queue=${outside.queue}`, billing), path).toEqual(await get(`${path}?queue=none`));
      expect(await get(path, { queues: ['none'] }), path).toEqual(await get(`${path}?queue=none`));
    }
    await reprise.dlq.pauseQueue('billing-eu');
    await reprise.dlq.discardMany([mine.pending, outside.pending]);
    const actions = (await get('audit', billing)).items.map(({ action }: { action: string }) => action);
    expect(new Set(actions)).toEqual(
      new Set(['pause_queue', 'discard', 'pause_replay', 'pause_group', 'create_schedule', 'run_schedule']),
    );
    expect((await get(`audit?target=${mine.pending}`, billing)).total).toBe(0);

    // Tenant 7 has an order 42, and tenant 42 has an order 7.
    const orders = reprise.queue('billing-orders', { groups: { by: 'tenant' }, searchKeys: ['tenant', 'order'] });
    const failure = { message: 'Declined', permanent: true };
    const own = await orders.addFailed({ tenant: 42, order: 7 }, failure);
    await orders.addFailed({ tenant: 7, order: 42 }, failure);
    expect((await get('dlq?q=42')).total).toBe(2);
    expect(await get('dlq?q=42', { group: '42' })).toMatchObject({ total: 1, events: [{ id: own.id }] });
    expect((await get('dlq?group=7', { group: '42' })).total).toBe(0);
  }, 60_000);

  test('a caller with a group reads and replays its entries, only as they are', async () => {
    const { reprise, as, mine } = await startTwoSides(store);
    const send = as({ role: 'operator', group: '42', queues: ['billing-eu'] });
    const entry = JSON.parse((await send('GET', `/v1/admin/dlq/${mine.pending}`)).text);
    expect(entry).toMatchObject({ payload: { note: 'MINE' }, history: [{ error: 'MINE', response: { status: 500 } }] });
    const one = `/v1/admin/dlq/${mine.pending}/replay`;
    for (const [path, body] of [
      [one, { payload: false }],
      [one, { restart: true }],
      ['/v1/admin/dlq/replay', { ids: [mine.pending], from_step: 'step MINE' }],
      ['/v1/admin/dlq/replay-matching', { dry_run: true, patch: {} }],
      ['/v1/admin/dlq/replay-matching', { dry_run: true, filter: { text: 'HIDDEN' } }],
    ] as const)
      expect((await send('POST', path, body)).status, JSON.stringify(body)).toBe(403);
    expect((await send('POST', one, {})).status).toBe(200);
    expect((await reprise.dlq.get(mine.pending))?.status).toBe('replaying');
  }, 60_000);

  test('a scoped admin cannot aim a schedule at another queue or at a channel', async () => {
    const { as, outside } = await startTwoSides(store);
    const send = as({ role: 'admin', queues: ['billing-*'] });
    expect((await send('PATCH', '/v1/admin/schedules/MINE', { queue: outside.queue })).status).toBe(404);
    expect((await send('PATCH', '/v1/admin/schedules/MINE', { notify: ['OUTSIDE'] })).status).toBe(403);
    for (const path of ['schedules/OUTSID', 'queues/billing-us', 'queues/OUTSID-queue'])
      expect((await send('GET', `/v1/admin/${path}`)).text).not.toContain('OUTSIDE');
    await as({ role: 'admin' })('PATCH', '/v1/admin/schedules/OUTSIDE', { queue: 'billing-eu' });
    expect(JSON.parse((await send('GET', '/v1/admin/schedules/OUTSIDE/history')).text).total).toBe(0);
  }, 60_000);

  test('reads of payloads are audited once in a while, with no values', async () => {
    const { reprise, as, mine } = await startTwoSides(store);
    const paths = [
      `dlq/${mine.pending}`,
      `jobs/${mine.pending}/payload`,
      `jobs/${mine.queued}`,
      `jobs/${mine.succeeded}/result`,
      `payload-values?ids=${mine.pending},${mine.retrying}&path=note`,
      `dlq/causes/${mine.cause}/clues`,
      'dlq?where=email%3Dsomeone@shop.example',
      'schedules/MINE',
    ];
    const poll = async (role: 'viewer' | 'operator') => {
      await Promise.all(paths.map((path) => as({ role })('GET', `/v1/admin/${path}`)));
      await as({ role })('POST', '/v1/admin/dlq/replay-matching', {
        filter: { q: mine.pending },
        patch: {},
        dry_run: true,
      });
      return (await reprise.dlq.audit({ action: 'read_payload' })).items;
    };
    expect(await poll('viewer')).toEqual([]);
    await poll('operator');
    const records = await poll('operator');
    expect(records.map(({ message, targets }) => `${message} ${targets}`).sort()).toEqual(
      [
        ...[mine.pending, mine.queued, mine.succeeded].map((id) => `Read the job. ${id}`),
        'Listed a field of payloads. billing-eu',
        `Read the cause's clues. ${mine.cause}`,
        'Searched inside payloads. ',
        'Read the schedule. MINE',
        `Previewed a patch. ${mine.pending}`,
      ].sort(),
    );
    expect(JSON.stringify(records)).not.toContain('someone');
    reprise.clock.skip(16 * 60_000);
    expect(await poll('operator')).toHaveLength(2 * records.length);
  }, 60_000);
});

test('reading an entry does not take it out of the discard that an undo names', async () => {
  const api = await startApi();
  const id = await api.fail();
  const { auditId } = await api.reprise.dlq.discardMatching({ confirmCount: 1 });
  await api.reprise.advance('1s');
  await api.get(`/v1/admin/dlq/${id}`);
  expect(await api.reprise.dlq.undoMatching({ filter: { auditId }, confirmCount: 1 })).toMatchObject({ undone: 1 });
});

test("a producer's token adds only to its queues, and only until it expires", async () => {
  const api = await startApi();
  api.reprise.queue('billing-eu');
  const request = { name: 'billing', role: 'producer', queues: ['billing-*'], expires_in: '1h' };
  const made = (await api.post('/v1/admin/tokens', request)).json;
  const expiry = new Date(api.reprise.clock.now() + 3_600_000).toISOString();
  expect((await api.get('/v1/admin/tokens')).json.items).toMatchObject([
    { queues: ['billing-*'], group: null, expires_at: expiry },
  ]);
  const add = (queue: string) => apiClient(api.url, made.token).post(`/v1/queues/${queue}/jobs`, {});
  expect([(await add('billing-eu')).status, (await add('orders')).status]).toEqual([202, 404]);
  api.reprise.clock.skip(3_600_000);
  expect(await add('billing-eu')).toMatchObject({
    status: 401,
    json: { error: { message: expect.stringContaining(`expired at ${expiry}`) } },
  });
  for (const bad of [
    { queues: [] },
    { queues: 'a' },
    { group: '' },
    { group: '42' },
    { expires_in: 'soon' },
    { expires_in: 30 },
  ])
    expect((await api.post('/v1/admin/tokens', { ...request, name: 'bad', ...bad })).status, JSON.stringify(bad)).toBe(
      400,
    );
});

test("a user's new scope holds at once, and one admin keeps no scope", async () => {
  const { reprise } = await startApi();
  await reprise.users.create({ name: 'root', role: 'admin', password: PASSWORD });
  await reprise.users.create({ name: 'lead', role: 'admin', password: PASSWORD });
  const lead = visitor(createHandler(reprise, { accounts: true }));
  await lead.signIn('lead');
  await reprise.users.update('lead', { queues: ['billing-*'] });
  expect((await lead.get('/v1/session')).json.queues).toEqual(['billing-*']);
  expect((await lead.send('PATCH', '/v1/admin/users/lead', { queues: null })).status).toBe(403);
  await expect(reprise.users.update('root', { queues: ['a'] })).rejects.toMatchObject({ code: 'last_admin' });
  await expect(reprise.users.remove('root')).rejects.toMatchObject({ code: 'last_admin' });
  expect(await reprise.users.update('lead', { password: `${PASSWORD}!` })).toMatchObject({ queues: ['billing-*'] });
  expect(await reprise.users.update('lead', { queues: null })).toMatchObject({ queues: null });
});

test.each([undefined, null, ''])('a group of %j from authorize lets nobody in', async (group) => {
  const { reprise } = await startApi();
  reprise.on('error', () => {});
  const handler = createHandler(reprise, { authorize: () => ({ name: 'customer', role: 'viewer', group }) as never });
  expect((await visitor(handler).get('/v1/admin/dlq')).status).toBe(500);
});
