import { expect, test } from 'vitest';
import { TestClock } from '../../src/testing/index.ts';
import { startApi } from '../support/start-api.ts';

/** `a` fails at noon and again a minute later, `b` at 13:00; `c` is retrying. */
async function seed() {
  const api = await startApi({ clock: new TestClock(new Date('2027-01-31T12:00:00Z')) });
  api.reprise.queue('ads', { vendor: 'meta' });
  api.orders.work(() => Promise.reject(new Error('Down')));
  const a = (await api.orders.add({ message_id: 'm 1+', event: 'Order Paid', type: 'track' })).id;
  await api.reprise.advance('1h');
  const b = await api.fail({ user_id: 42, anonymousId: 'true', type: 'page' }, { step: 'send' }, 'ads');
  const c = await api.fail({}, { permanent: false }, 'ads');
  const ids: Record<string, string> = { a, b, c };
  return { api, ids, cause: (await api.reprise.dlq.get(b))?.causeId };
}

test('every filter selects the same entries in a search and in a dry run', async () => {
  const { api, ids, cause } = await seed();
  const cases: [Record<string, unknown>, string][] = [
    [{}, 'ba'],
    [{ q: 'm 1+' }, 'a'],
    [{ q: '42' }, 'b'],
    [{ q: 'true' }, 'b'],
    [{ q: ids.a }, 'a'],
    [{ q: 'm' }, ''],
    [{ status: 'retrying' }, 'c'],
    [{ status: 'pending,retrying' }, 'cba'],
    [{ status: 'all', queue: 'ads' }, 'cb'],
    [{ integration_id: 'orders' }, 'a'],
    [{ vendor: 'meta' }, 'b'],
    [{ pipeline_id: 'shop' }, ''],
    [{ event_name: 'Order Paid' }, 'a'],
    [{ event_type: 'page' }, 'b'],
    [{ error_code: 'delivery_failed' }, 'a'],
    [{ reason: 'permanent' }, 'b'],
    [{ step: 'send' }, 'b'],
    [{ cause_id: cause }, 'b'],
    [{ replay_id: 'replay_1' }, ''],
    [{ running: true }, ''],
    [{ running: false }, 'ba'],
    [{ from: '2027-01-31T14:00:00+01:00' }, 'b'],
    [{ to: '2027-01-31T13:00:00Z' }, 'a'],
    [{ to: '2027-01-31T12:00:30Z' }, ''],
    [{ to: '2027-01-31T12:00:30Z', time_field: 'first_failed_at' }, 'a'],
    [{ vendor: 'meta', event_type: 'track' }, ''],
  ];
  for (const [filter, names] of cases) {
    const { json } = await api.get(`/v1/admin/dlq?${new URLSearchParams(filter as never)}`);
    const dryRun = await api.post('/v1/admin/dlq/discard-matching', { filter, dry_run: true });
    expect({ filter, ...json, matched: dryRun.json.matched }).toMatchObject({
      filter,
      events: [...names].map((name) => ({ id: ids[name] })),
      total: names.length,
      matched: names.length,
    });
  }
});

test('pages by offset and by cursor, with no payloads', async () => {
  const { api, ids } = await seed();
  const first = (await api.get('/v1/admin/dlq?limit=1')).json;
  expect(first).toMatchObject({ events: [{ id: ids.b }], total: 2, limit: 1, offset: 0 });
  expect(first.events[0]).not.toHaveProperty('payload');
  for (const next of ['offset=1', `cursor=${first.cursor}`]) {
    expect((await api.get(`/v1/admin/dlq?limit=1&${next}`)).json).toMatchObject({
      events: [{ id: ids.a, first_failed_at: '2027-01-31T12:00:00.000Z', retries_used: 1 }],
      cursor: null,
    });
  }
});

test('stats and the list of jobs take their filters', async () => {
  const { api, ids } = await seed();
  expect((await api.get('/v1/admin/dlq/stats')).json).toMatchObject({ pending: 2, waiting_to_retry: 1, last_24h: 3 });
  expect((await api.get('/v1/admin/dlq/stats?queue=orders')).json).toMatchObject({ pending: 1, total: 1 });
  expect((await api.get('/v1/admin/jobs?q=Paid')).json).toMatchObject({ items: [{ id: ids.a }], total: 1 });
  expect((await api.get('/v1/admin/jobs?queue=ads&status=retrying')).json.items).toMatchObject([{ id: ids.c }]);
});
