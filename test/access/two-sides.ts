import { onTestFinished } from 'vitest';
import type { Identity } from '../../src/http/authenticate.ts';
import { createHandler } from '../../src/http/index.ts';
import { PermanentError } from '../../src/index.ts';
import { TestClock } from '../../src/testing/index.ts';
import { startTestReprise, type TestReprise } from '../../src/testing/test-reprise.ts';
import { startReceiver } from '../support/receiver.ts';
import type { TestStore } from '../support/stores.ts';

/** What a request can name. Every text that is stored for a side has its `mark` in it. */
export interface Side {
  mark: string;
  queue: string;
  group: string;
  pending: string;
  discarded: string;
  retrying: string;
  queued: string;
  succeeded: string;
  cause: string;
  replay: string;
}

export const idsOf = (side: Side) => [side.pending, side.discarded, side.retrying, side.queued, side.succeeded];

export const NOTHING: Side = {
  mark: 'NOTHING',
  queue: 'NOTHING-queue',
  group: 'NOTHING-group',
  pending: 'job_900001',
  discarded: 'job_900002',
  retrying: 'job_900003',
  queued: 'job_900004',
  succeeded: 'job_900005',
  cause: 'cause_0000000000000000',
  replay: 'replay_900006',
};

function declare(reprise: TestReprise, name: string) {
  const queue = reprise.queue<{ note: string; ends: string }>(name, {
    retry: { delays: ['1d'] },
    groups: { by: 'tenant' },
    order: { by: 'orderId' },
    resume: true,
  });
  queue.work(async (job) => {
    const { note, ends } = job.payload;
    await job.step(`step ${note}`, () => `HIDDEN step result ${note}`);
    job.log(`HIDDEN log ${note}`);
    job.recordResponse(500, `response ${note}`);
    if (ends === 'succeeded') return `HIDDEN result ${note}`;
    const error = Object.assign(ends === 'retrying' ? new Error(note) : new PermanentError(note), {
      stack: `HIDDEN stack ${note}`,
    });
    throw error;
  });
  return queue;
}

async function fill(
  reprise: TestReprise,
  queue: ReturnType<typeof declare>,
  mark: string,
  group: string,
): Promise<Side> {
  const dlq = reprise.dlq.as(`user:HIDDEN-${mark}`);
  const message = { headers: { 'x-note': mark }, origin: { system: 'kafka', queue: mark, properties: { key: mark } } };
  const add = async (ends: string, options = {}, orderId = `${mark}-${ends}`) =>
    (await queue.add({ note: mark, ends, tenant: group, orderId, userId: mark } as never, { ...message, ...options }))
      .id;
  const [pending, discarded, retrying, succeeded, replayed] = [
    await add('pending'),
    await add('discarded'),
    await add('retrying'),
    await add('succeeded'),
    await add('replayed'),
  ];
  await reprise.drain();
  await add('succeeded', {}, `${mark}-pending`);
  const queued = await add('queued', { delay: '1d', key: `${mark}-key` });
  await reprise.drain();
  await dlq.discard(discarded);
  const { replayId } = await dlq.replayMatching({ filter: { q: replayed }, confirmCount: 1 });
  await dlq.pauseReplay(replayId as string);
  await dlq.pauseGroup(queue.name, `${mark}-paused`);
  await reprise.schedules
    .as(`user:${mark}`)
    .create({ name: mark, queue: queue.name, cron: '0 0 1 1 *', payload: { note: mark, ends: 'retrying' } });
  await reprise.schedules.run(mark);
  await reprise.drain();
  const cause = (await dlq.get(pending))?.causeId as string;
  return {
    mark,
    queue: queue.name,
    group,
    pending,
    discarded,
    retrying,
    queued,
    succeeded,
    cause,
    replay: replayId as string,
  };
}

/**
 * An installation with data of every kind for three sides. `mine` is group 42 of billing-eu, `neighbour` is another group
 * there, and `outside` is another queue. What a caller with a group must not see of its own entries is marked HIDDEN.
 */
export async function startTwoSides(store: TestStore, outsideGroup = '42') {
  const clock = new TestClock();
  const reprise = await startTestReprise((await store.create()).driver(clock.now), clock, {});
  onTestFinished(() => reprise.close());
  reprise.channel('OUTSIDE', { webhook: { url: (await startReceiver()).url } });
  const billing = declare(reprise, 'billing-eu');
  const mine = await fill(reprise, billing, 'MINE', '42');
  const neighbour = await fill(reprise, billing, 'NEIGHBOUR', 'NEIGHBOUR-group');
  const outside = await fill(reprise, declare(reprise, 'OUTSIDE-queue'), 'OUTSIDE', outsideGroup);
  await reprise.queue('OUTSIDE-pulled', { pull: true, body: 'any' }).add(Buffer.from('OUTSIDE'));
  await reprise.users.create({ name: 'OUTSIDE', role: 'viewer', password: 'a long enough password' });
  await reprise.tokens.create({ name: 'OUTSIDE', role: 'viewer' });
  await reprise.notifications.test('OUTSIDE');
  await reprise.drain();

  const as = (identity: Omit<Identity, 'name'>) => {
    const handler = createHandler(reprise, { authorize: () => ({ name: 'walker', ...identity }) });
    return async (method: string, path: string, body?: unknown) => {
      const headers = { 'content-type': typeof body === 'string' ? 'application/x-ndjson' : 'application/json' };
      const init = { method, headers, body: typeof body === 'string' ? body : JSON.stringify(body) };
      const response = await handler(new Request(`http://reprise.test${path}`, init));
      return { status: response.status, text: await response.text() };
    };
  };
  return { reprise, mine, neighbour, outside, as };
}
