import { expect, onTestFinished, test } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { ROUTES } from '../../src/http/routes/index.ts';
import { createReprise, PermanentError, RawJson } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachAddressableStore, type TestStore } from '../support/stores.ts';
import { visitor } from '../support/visitor.ts';

/** Every hidden value has this in it. */
const MARKER = /qzx|cXp4/i;
const REDACT = ['customer.name', 'cards.*.holder', 'tenant', 'user_id', 'plan', 'headers.x-person'];
const BULK = '/v1/admin/dlq/replay-matching';

const payloadOf = (plan: string) =>
  `{"n": 1.10, "plan": "${plan}", "tenant": "qzx tenant", "user_id": "qzx user", "customer": {"name": "Zoë Qzxberg", "city": "Oslo"}, "cards": [{"holder": "qzx holder"}]}`;

/** One process declares and runs the queue. The API is in another, which has never heard of it. */
async function startIncident(store: TestStore<string>) {
  const { database } = await store.create();
  const worker = await createTestReprise({ database });
  const server = await createReprise({ database, background: false, workers: false });
  onTestFinished(async () => void (await Promise.all([worker.close(), server.close()])));
  const receiver = await startReceiver();
  worker.channel('team', { webhook: { url: receiver.url } });
  const options = { retry: { maxRetries: 0 }, groups: { by: 'tenant' }, resume: true, body: 'any' } as const;
  const queue = worker.queue<{ plan: string; customer: { name: string } }>('signups', { ...options, redact: REDACT });
  const delivered: string[] = [];
  queue.work(async (job) => {
    const { plan, customer } = job.payload;
    delivered.push(job.payloadText);
    await job.step('look up', () => ({ [customer.name]: job.payload }));
    job.log(`GET /people/${encodeURIComponent(customer.name)} ${Object.values(job.headers).join()}`);
    job.recordResponse(422, JSON.stringify({ message: `Nobody is called ${customer.name.toUpperCase()}` }));
    if (plan === 'qzx bad') throw new PermanentError(`We know no ${customer.name} here`);
    return job.payload;
  });
  const ids: string[] = [];
  const origin = { system: 'kafka', queue: 'people', properties: { key: Buffer.from('qzx user'), id: 'qzx user' } };
  for (let index = 0; index < 40; index++) {
    const payload = new RawJson(payloadOf(index % 2 ? 'qzx good' : 'qzx bad'));
    ids.push(
      (
        await queue.add(payload, {
          headers: { 'X-Person': index % 2 ? 'qzx a' : 'qzx b', 'x-exception': 'No qzx holder' },
          origin,
        })
      ).id,
    );
  }
  const text = await queue.add(Buffer.from('qzx in a body that is not JSON'));
  ids.push(text.id);
  worker.queue('plain', {});
  await worker.schedules.create({
    name: 'nightly',
    queue: 'signups',
    cron: '0 3 1 1 *',
    payload: new RawJson(payloadOf('qzx bad')),
  });
  await worker.schedules.run('nightly');
  await worker.advance('2m');

  const as = (role: 'admin' | 'operator' | 'viewer' | 'producer') =>
    visitor(createHandler(server, { authorize: () => ({ name: role, role }) }));
  const admin = as('admin');
  const filter = { queue: 'signups', where: ['customer.name~Qzx'], group: 'qzx tenant' };
  await admin.send('POST', BULK, { filter: { where: ['$headers.x-person~qzx'] }, dry_run: true });
  const patch = { customer: { name: 'Ann Qzxdottir' } };
  const { json: replay } = await admin.send('POST', BULK, { filter, patch, confirm_count: 21, canary: 0 });
  await worker.advance('2m');
  await admin.send('POST', '/v1/admin/queues/signups/groups/pause', { group: 'qzx tenant' });
  const { json: entry } = await admin.get(`/v1/admin/dlq/${ids[0]}`);
  expect(entry.revisions).toHaveLength(1);
  return { as, worker, database, options, ids, entry, replay, delivered, receiver };
}

describeEachAddressableStore('redaction', (store) => {
  test('no route shows a hidden value to anyone but an admin', async () => {
    const { as, ids, entry, replay, delivered, receiver } = await startIncident(store);
    const { json: notices } = await as('admin').get('/v1/admin/notifications');
    const values: Record<string, string[]> = {
      id: [ids[0], ids[1], ids[40], entry.cause_id, replay.replay_id, notices.items.at(-1).id],
      queue: ['signups'],
      name: ['nightly'],
    };
    const queries: Record<string, string[]> = {
      '/v1/admin/dlq/export': ['?format=csv&status=all', '?status=all'],
      '/v1/admin/payload-values': 'customer customer.name customer.city * . cards.0 $headers $headers.x-person'
        .split(' ')
        .map((path) => `?ids=${ids[0]},${ids[40]}&path=${path}`),
    };
    const bodyOf = (path: string) => {
      if (path.endsWith('-matching')) return { dry_run: true, ...(path === BULK && { patch: { n: 2 } }) };
      return /dlq\/\w+$/.test(path) ? { ids: [ids[2]] } : undefined;
    };
    const walk = async (role: Parameters<typeof as>[0], reads: boolean) => {
      const showing = new Set<string>();
      for (const { method, path } of ROUTES.filter((route) => (route.method === 'get') === reads)) {
        const name = /\{(\w+)\}/.exec(path)?.[1];
        const targets = name ? (values[name] ?? ['x']).map((value) => path.replace(/\{\w+\}/, value)) : [path];
        for (const target of targets.flatMap((one) => (queries[path] ?? ['']).map((query) => one + query))) {
          const { status, text } = await as(role).send(method, target, reads ? undefined : bodyOf(path));
          expect(status, `${method} ${target}`).toBeLessThan(500);
          if (MARKER.test(text)) showing.add(`${method} ${path}: ${/.{0,60}(qzx|cXp4)/i.exec(text)?.[0]}`);
        }
      }
      return [...showing];
    };

    expect((await walk('admin', true)).length).toBeGreaterThan(15);
    for (const reads of [true, false])
      for (const role of ['producer', 'viewer', 'operator'] as const) expect(await walk(role, reads), role).toEqual([]);
    expect(delivered).toContain(payloadOf('qzx good'));
    expect(receiver.requests.length).toBeGreaterThan(0);
    expect(receiver.requests.map(({ body }) => body).join()).not.toMatch(MARKER);
  });

  test('an operator can work with the other fields, and is refused what could reveal or destroy the hidden ones', async () => {
    const { as, ids, entry, database, options } = await startIncident(store);
    // A worker that was not given the option must not switch it off.
    const other = await createTestReprise({ database });
    onTestFinished(() => other.close());
    const running = other.queue('signups', options).work(() => {});
    await other.drain();
    const operator = as('operator');
    expect((await operator.get(`/v1/admin/jobs/${ids[1]}/payload`)).text).toBe(
      payloadOf('qzx').replace(/"[^"]*qzx[^"]*"/gi, '"[redacted]"'),
    );
    expect((await operator.get(`/v1/admin/dlq/${ids[0]}`)).json.error).toBe('We know no [redacted] here');
    expect((await operator.get(`/v1/admin/dlq/causes/${entry.cause_id}`)).json.pattern).toContain('We know no');

    const statusOf = async (path: string) => (await operator.get(`/v1/admin/${path}`)).status;
    const conditions = ['customer.name=a', 'customer~a', '*.name', '!cards.0.holder', 'customer.name.first', '.~a'];
    const searches = ['text=a', 'q=a', 'group=a', 'queue=signups&text=a', `cause_id=${entry.cause_id}&text=a`];
    conditions.push('$headers.x-person~q', '$headers.X-PERSON', '$headers.*=a', '$headers~a');
    for (const query of [...conditions.map((where) => `where=${where}`), ...searches])
      for (const path of ['dlq?', 'dlq/causes?', 'dlq/export?format=csv&'])
        expect(await statusOf(path + query), path + query).toBe(403);
    for (const path of ['jobs?q=a', 'jobs?where=plan', 'dlq/export', `dlq/export?ids=${ids[0]}`])
      expect(await statusOf(path), path).toBe(403);
    for (const path of [
      'dlq?where=customer.city=Oslo',
      'dlq?where=$headers.x-open=a',
      `dlq?q=${ids[0]}`,
      'dlq?queue=plain&text=a&where=plan',
      'dlq/export?queue=plain',
    ])
      expect(await statusOf(path), path).toBe(200);

    const patches = [
      { customer: null },
      { customer: { name: 'a' } },
      { cards: { first: { kind: 1 } } },
      [{ op: 'copy', from: '/customer', path: '/open' }],
      [{ op: 'copy', from: '', path: '/open' }],
      [{ op: 'move', from: '/cards/0/holder', path: '/open' }],
      [{ op: 'test', path: '/plan', value: 'a' }],
      [{ op: 'remove', path: '/cards/0' }],
    ];
    for (const patch of patches)
      expect((await operator.send('POST', BULK, { patch, dry_run: true })).status, JSON.stringify(patch)).toBe(403);
    const writes: [string, string, object][] = [
      ['POST', 'dlq/discard-matching', { filter: { where: ['plan=a'] }, dry_run: true }],
      ['POST', `dlq/${ids[0]}/replay`, { payload: {} }],
      ['POST', 'dlq/edit', { id: ids[0], payload: {} }],
      ['PATCH', 'schedules/nightly', { queue: 'plain' }],
      ['PATCH', 'schedules/nightly', { payload: {} }],
    ];
    for (const [method, path, body] of writes) {
      const type = path === 'dlq/edit' ? 'application/x-ndjson' : 'application/json';
      expect((await operator.send(method, `/v1/admin/${path}`, body, { 'content-type': type })).status, path).toBe(403);
    }
    const { json } = await operator.send('POST', BULK, { patch: { customer: { city: 'Rome' } }, dry_run: true });
    expect(json.preview.at(-1).after.customer).toEqual({ name: '[redacted]', city: 'Rome' });

    await running.stop();
    other.queue('signups', { ...options, redact: [] }).work(() => {});
    await other.drain();
    expect((await operator.get(`/v1/admin/jobs/${ids[1]}/payload`)).text).toBe(payloadOf('qzx good'));
  });
});
