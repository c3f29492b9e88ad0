import sql from 'sql-template-tag';
import { expect, it, test } from 'vitest';
import { causeOf, MOST_CAUSES, OTHER_REPLIES } from '../../src/core/dlq/cause.ts';
import { createHandler } from '../../src/http/index.ts';
import { PermanentError } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { type Instance, openInstance, range } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { startApi } from '../support/start-api.ts';
import { describeEachStore } from '../support/stores.ts';
import { visitor } from '../support/visitor.ts';

const wordFor = (n: number) => String(n).replace(/\d/g, (digit) => 'ghijklmnop'[Number(digit)]);

/** Fails one job for each text, with that text as the reply. */
async function failWith({ reprise }: Instance, replies: string[], message = 'Refused') {
  await reprise.queue('hooks').addMany(replies.map((reply) => ({ reply: btoa(reply), message })));
  await reprise.drain();
}

function serve<Given extends Instance>(instance: Given) {
  instance.reprise.queue<{ reply: string; message: string }>('hooks').work(({ payload, recordResponse }) => {
    recordResponse(422, atob(payload.reply));
    throw new PermanentError(payload.message);
  });
  return instance;
}

const repliesOf = async ({ dlq }: Pick<Instance, 'dlq'>) =>
  (await dlq.causes({ limit: 200 })).items.map(({ reply, count }) => [reply, count]);

describeEachStore('Causes with replies', (store) => {
  it('tell faults apart, and are the same after an import or when their rows are lost', async () => {
    const instance = serve(await openInstance(store));
    const { dlq, reprise } = instance;
    await failWith(instance, [
      ...range(3).map((n) => `Order ${n} is closed`),
      '{"error":"No stock"}',
      '{"error":"No stock"}',
      '',
    ]);
    const expected = [
      ['Order <n> is closed', 3],
      ['No stock', 2],
      [null, 1],
    ];
    expect(await repliesOf(instance)).toEqual(expected);
    const { items } = await dlq.causes();
    expect(items[2].id).toBe(causeOf('hooks', null, 'permanent', null, 'Refused').id);
    expect(await dlq.getCause(items[0].id)).toEqual(items[0]);
    expect(await dlq.getCause('cause_0')).toBeNull();

    const exported = [];
    for await (const entry of await dlq.export()) exported.push(entry);
    const other = await openInstance(store);
    await other.dlq.import(exported);
    expect((await other.dlq.causes()).items.map(({ id }) => id)).toEqual(items.map(({ id }) => id));

    await reprise[INSIDE].engine.runtime.store.write([{ sql: sql`delete from reprise_causes` }]);
    expect(await repliesOf(instance)).toEqual(expected);
  });

  it('are bounded, and leave room for other messages and for a fault that starts later', async () => {
    const instance = serve(await openInstance(store));
    await failWith(instance, range(80).map(wordFor));
    const most = MOST_CAUSES.repliesToMessage;
    expect(await repliesOf(instance)).toHaveLength(most + 1);
    await failWith(instance, ['Gone'], 'Another message');
    await failWith(instance, Array(50).fill('No stock'));
    const counts = Object.fromEntries(await repliesOf(instance));
    expect(counts.Gone).toBe(1);
    expect(counts['No stock']).toBeGreaterThan(30);
    expect(counts['No stock'] + counts[OTHER_REPLIES]).toBe(130 - most);
  });
});

test("a workflow's cause has the reply of the step that failed, and no earlier one", async () => {
  const { reprise } = await startApi();
  const receiver = await startReceiver((response, { path }) =>
    response.writeHead(path === '/b' ? 422 : 200).end(`{"error":"from ${path.slice(1)}"}`),
  );
  const steps = ['a', 'b'].map((name) => ({ name, webhook: { url: new URL(`/${name}`, receiver.url).href } }));
  await reprise.queue('flow', { steps }).add(1);
  const own = reprise.queue('own');
  own.work(async ({ step, recordResponse }) => {
    await step('look-up', () => recordResponse(404, 'Not here yet'));
    await step('create', () => Promise.reject(new Error('Disk full')));
  });
  await own.addMany([1, 2]);
  await reprise.drain();
  expect((await reprise.dlq.causes()).items).toMatchObject([
    { step: 'create', reply: null },
    { step: 'b', reply: 'from b' },
  ]);
});

test('a reply reaches operators, and no viewer, metric, audit record or notification', async () => {
  const { reprise } = await startApi();
  const channel = await startReceiver();
  const receiver = await startReceiver((response) => response.writeHead(422).end('{"message":"A private reason"}'));
  reprise.channel('ops', { webhook: { url: channel.url } });
  await reprise.queue('hooks', { webhook: { url: receiver.url } }).addMany([1, 2]);
  await reprise.advance('5m');
  const { replayId } = await reprise.dlq.replayMatching({ confirmCount: 2, canary: 1 });
  await reprise.advance('5m');
  const [{ id }] = (await reprise.dlq.causes()).items;
  const read = async (role: 'viewer' | 'operator', path: string) => {
    const reply = await visitor(createHandler(reprise, { authorize: () => ({ name: role, role }) })).get(path);
    expect(reply.status, path).toBe(200);
    return reply.text;
  };
  for (const path of ['dlq/causes', `dlq/causes/${id}`, 'replays', `replays/${replayId}`]) {
    expect(await read('operator', `/v1/admin/${path}`)).toContain('"reply":"A private reason"');
    expect(await read('viewer', `/v1/admin/${path}`)).not.toContain('private');
  }
  for (const path of ['/metrics', '/v1/admin/audit', '/v1/admin/notifications', '/v1/admin/queues'])
    expect(await read('operator', path)).not.toContain('private');
  const sent = channel.requests.map(({ body }) => body).join();
  expect(sent).toContain('HTTP 422');
  expect(sent).not.toContain('private');
});
