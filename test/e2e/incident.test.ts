import { expect, test } from 'vitest';
import { range } from '../conformance/instance.ts';
import { NDJSON } from '../support/api-client.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

const EACH = 1000;
const RATE = 200;
const CANARY = 10;

/** A shop that is overloaded for one kind of order, refuses another, and hangs up on a third. */
async function startShop() {
  const shop = { overloaded: true, arrivals: [] as { kind: string; n: number; at: number }[] };
  const { url } = await startReceiver((response, { body }) => {
    const { kind, n } = JSON.parse(String(body));
    shop.arrivals.push({ kind, n, at: performance.now() });
    if (kind === 'dropped') return response.destroy();
    if (kind === 'invalid') response.statusCode = 422;
    if (kind === 'busy' && shop.overloaded) response.statusCode = 503;
    return response.end();
  });
  return Object.assign(shop, { url, of: (wanted: string) => shop.arrivals.filter(({ kind }) => kind === wanted) });
}

describeEachAddressableStore('An incident', (store) => {
  test('is three causes, a halted canary, a paced replay through kill -9, and an audit log', {
    timeout: 180_000,
  }, async () => {
    const shop = await startShop();
    const orders = { webhook: { url: shop.url }, retry: { maxRetries: 0 }, breaker: false, lease: '3s' };
    const folder = folderWithConfig(JSON.stringify({ queues: { orders } }));
    const env = {
      REPRISE_DATABASE: (await store.create()).database,
      REPRISE_ADMIN_TOKEN: 'the-token-of-whoever-is-on-call',
    };
    let server = await startServe(folder, env);
    const read = async (path: string) => (await server.get(`/v1/admin/${path}`)).json;

    const lines = range(EACH).flatMap((n) => ['busy', 'invalid', 'dropped'].map((kind) => JSON.stringify({ kind, n })));
    await server.post('/v1/queues/orders/jobs', lines.join('\n'), NDJSON);
    await waitFor(async () => expect((await read('dlq/stats')).pending).toBe(3 * EACH), 90_000);
    const causes: { id: string; error_detail: string; count: number }[] = (await read('dlq/causes')).items;
    expect(causes.map(({ error_detail, count }) => [error_detail, count]).sort()).toEqual(
      ['422', '503', 'UND_ERR_SOCKET'].map((detail) => [detail, EACH]),
    );

    async function replayCause(detail: string) {
      const filter = { cause_id: causes.find((cause) => cause.error_detail === detail)?.id };
      const ask = async (body: object) =>
        (await server.post('/v1/admin/dlq/replay-matching', { filter, ...body })).json;
      const { matched, as_of } = await ask({ dry_run: true });
      const askedAt = performance.now();
      const { replay_id: id } = await ask({ confirm_count: matched, as_of, canary: CANARY, rate: RATE });
      const ending = () => waitFor(async () => expect((await read(`replays/${id}`)).ended_at).not.toBeNull(), 60_000);
      return { id, filter, askedAt, ended: () => ending().then(() => read(`replays/${id}`)) };
    }

    shop.arrivals.length = 0;
    shop.overloaded = false;
    const unfixed = await replayCause('422');
    expect(await unfixed.ended()).toMatchObject({
      status: 'halted',
      sent: CANARY,
      failed: CANARY,
      returned: EACH - CANARY,
    });
    expect(shop.arrivals.map(({ kind }) => kind)).toEqual(Array(CANARY).fill('invalid'));
    expect((await read('dlq/stats')).pending).toBe(3 * EACH);

    /** Promptness is measured against the replay, not the clock: a live job does not wait for its end. */
    async function expectLiveJobToBePrompt(n: number) {
      const { id } = (await server.post('/v1/queues/orders/jobs', { kind: 'live', n })).json;
      await waitFor(async () => expect((await server.get(`/v1/jobs/${id}`)).json.status).toBe('succeeded'));
      const arrived = shop.arrivals.findIndex((arrival) => arrival.kind === 'live' && arrival.n === n);
      expect(shop.arrivals.slice(0, arrived).filter(({ kind }) => kind === 'busy').length).toBeLessThan(EACH);
    }

    const fixed = await replayCause('503');
    await waitFor(() => expect(shop.of('busy').length).toBeGreaterThan(EACH / 10));
    await expectLiveJobToBePrompt(1);
    await server.stop('SIGKILL');
    const beforeKill = shop.of('busy').length;
    server = await startServe(folder, env);
    await waitFor(() => expect(shop.of('busy').length).toBeGreaterThan(beforeKill + CANARY));
    await expectLiveJobToBePrompt(2);
    expect(await fixed.ended()).toMatchObject({ status: 'finished', sent: EACH, resolved: EACH, failed: 0, left: 0 });

    const replayed = shop.of('busy');
    expect(new Set(replayed.map(({ n }) => n)).size).toBe(EACH);
    // Only what was in flight at the kill may arrive twice.
    expect(replayed.length).toBeLessThan(EACH + RATE / 2);
    // A busy machine delays requests and bunches them up, but never brings one forward.
    const firstArrivals = new Map(replayed.toReversed().map(({ n, at }) => [n, at - fixed.askedAt]));
    const leads = [...firstArrivals.values()].sort((a, b) => a - b).map((ms, index) => index - (ms * RATE) / 1000);
    expect(Math.max(...leads)).toBeLessThan(RATE / 4);
    expect([shop.of('invalid').length, shop.of('dropped').length]).toEqual([CANARY, 0]);
    expect(await read('dlq/stats')).toMatchObject({ pending: 2 * EACH, resolved: EACH, succeeded: 2, retrying: 0 });

    const asked = { actor: expect.stringMatching(/^token:/), action: 'replay_matching', count: EACH };
    expect((await read('audit')).items.reverse()).toMatchObject([
      { ...asked, outcome: 'dry_run', filter: unfixed.filter },
      { ...asked, outcome: 'done', filter: unfixed.filter, targets: [unfixed.id] },
      {
        action: 'halt_replay',
        targets: [unfixed.id],
        count: EACH - CANARY,
        message: '10 of its 10 canaries failed again',
      },
      { ...asked, outcome: 'dry_run', filter: fixed.filter },
      { ...asked, outcome: 'done', filter: fixed.filter, targets: [fixed.id] },
    ]);
  });
});
