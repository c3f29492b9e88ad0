import { expect, onTestFinished, test } from 'vitest';
import { apiOf, createHandler } from '../../src/http/create-handler.ts';
import { RepriseError } from '../../src/index.ts';
import { listen } from '../../src/server/listen.ts';
import { openInstance, range } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { databaseBytes, folderWithConfig, startServe } from '../support/server-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';
import { declareShop, segmentClient, startShop, WRITE_KEY } from './shop-pipeline.ts';

test('through reprise serve, an event that fails at two destinations has two entries, each replayed alone', async () => {
  // A receiver's reply is stored, so it shows whether the key is masked.
  const receiver = await startReceiver((response, { path }) =>
    response.writeHead(path === '/well' ? 200 : 400).end(`No such key: ${WRITE_KEY}`),
  );
  const folder = folderWithConfig(`
queues:
  well: { webhook: { url: "${receiver.url}/well" } }
  ads: { webhook: { url: "${receiver.url}/ads" } }
  crm: { webhook: { url: "${receiver.url}/crm" } }
pipelines:
  shop: { writeKey: ${WRITE_KEY}, destinations: [well, ads, { queue: crm, events: [Paid] }] }
`);
  const server = await startServe(folder, { REPRISE_LOG_LEVEL: 'debug' });
  const { analytics, errors } = segmentClient(server.url);
  analytics.track({ userId: 'u1', event: 'Paid', messageId: 'm1' });
  await analytics.closeAndFlush();
  const entries = async (query: string) => (await server.get(`/v1/admin/dlq?pipeline_id=shop&${query}`)).json.events;
  const paths = () => receiver.requests.map(({ path }) => path);
  await waitFor(async () => expect([(await entries('q=m1')).length, paths().length]).toEqual([2, 3]));

  receiver.answer = (response) => response.end();
  await server.post(`/v1/admin/dlq/${(await entries('integration_id=ads'))[0].id}/replay`);
  await waitFor(async () => expect(await entries('status=resolved')).toMatchObject([{ queue: 'ads' }]));
  expect(await entries('status=pending')).toMatchObject([{ queue: 'crm', event_name: 'Paid', message_id: 'm1' }]);
  expect([paths().slice(3), errors]).toEqual([['/ads'], []]);

  const event = { writeKey: WRITE_KEY, userId: 'u1', event: 'Seen' };
  for (const body of [event, [event], { batch: [event], writeKey: WRITE_KEY }, `{'writeKey':'${WRITE_KEY}'}`])
    expect((await server.post('/v1/track', body, { authorization: `Basic ${btoa(WRITE_KEY)}` })).status).toBe(200);
  await server.stop();
  expect(databaseBytes(folder)).toContain('No such key: [redacted]');
  expect(databaseBytes(folder) + server.output.stderr).not.toContain(WRITE_KEY);
});

test('every call of the client arrives, and events beyond its stated limits lose no neighbour', async () => {
  const { url, delivered, reprise } = await startShop({ queues: { a: {} } });
  const { analytics, errors } = segmentClient(url);
  analytics.identify({ userId: 'u1', traits: { plan: 'pro' } });
  analytics.page({ anonymousId: 'a1', name: 'Pricing' });
  analytics.screen({ userId: 'u1', name: 'Home' });
  analytics.group({ userId: 'u1', groupId: 'g1' });
  analytics.alias({ userId: 'u1', previousId: 'a1' });
  for (const length of [900_000, 2_000_000, 1])
    analytics.track({ userId: 'u1', event: 'Paid', properties: { text: 'x'.repeat(length) } });
  await analytics.closeAndFlush();

  const types = (await delivered()).a.map((text) => JSON.parse(text).type).sort();
  expect([types, errors]).toEqual([['alias', 'group', 'identify', 'page', 'screen', 'track', 'track'], []]);
  expect((await reprise.dlq.search({ pipelineId: 'shop' })).events).toMatchObject([
    { queue: 'a', errorDetail: 'too_large' },
  ]);
});

describeEachAddressableStore('A mounted handler', (store) => {
  test('answers 503 when a commit is not confirmed, and the retry by the client adds nothing twice', async () => {
    let lost = 0;
    const { reprise } = await openInstance(store, {
      wrap: (driver) => ({
        ...driver,
        async run(mode, statements) {
          const rows = await driver.run(mode, statements);
          const hasKeys = statements.some(({ input }) => input?.some(({ name }) => name === 'held_until'));
          if (hasKeys && lost++ === 0) throw new RepriseError('unavailable', 'The database went away.');
          return rows;
        },
      }),
    });
    const { deliveredIds } = declareShop(reprise);
    const { url, close } = await listen('127.0.0.1', 0, apiOf(createHandler(reprise, { authorize: () => null })));
    onTestFinished(() => close(0));
    const { analytics, errors } = segmentClient(url);
    const lostBefore: number[] = [];
    analytics.on('http_request', () => lostBefore.push(lost));
    const ids = range(3).map(String);
    for (const messageId of ids) analytics.track({ userId: 'u1', event: 'Paid', messageId });
    await analytics.closeAndFlush({ timeout: 50_000 });
    expect([lostBefore, errors, await deliveredIds()]).toEqual([[0, 1], [], { a: ids, b: ids }]);
  });
});
