import type { AddOptions, Status } from '../../src/index.ts';
import type { ClaimedJob } from '../../src/store/queries/jobs/claimed-jobs.ts';
import { type Instance, idsOf, range } from './instance.ts';

/** Every situation of a job that the rules treat differently, with the status that users see in it. */
export const SITUATIONS = {
  queued: 'queued',
  running: 'running',
  succeeded: 'succeeded',
  retrying: 'retrying',
  'retrying in flight': 'retrying',
  'held by a replay': 'retrying',
  pending: 'pending',
  replaying: 'replaying',
  'replaying in flight': 'replaying',
  resolved: 'resolved',
  discarded: 'discarded',
  'discarded in flight': 'discarded',
} as const satisfies Record<string, Status>;

export type Situation = keyof typeof SITUATIONS;
export const EVERY_SITUATION = Object.keys(SITUATIONS) as Situation[];

type Step = 'claim' | 'succeed' | 'fail' | 'failForGood' | 'replay' | 'replayInBulk' | 'discard';

const ROUTES: Record<Situation, Step[]> = {
  queued: [],
  running: ['claim'],
  succeeded: ['claim', 'succeed'],
  retrying: ['claim', 'fail'],
  'retrying in flight': ['claim', 'fail', 'replay', 'claim'],
  'held by a replay': ['claim', 'failForGood', 'replayInBulk'],
  pending: ['claim', 'failForGood'],
  replaying: ['claim', 'failForGood', 'replay'],
  'replaying in flight': ['claim', 'failForGood', 'replay', 'claim'],
  resolved: ['claim', 'failForGood', 'replay', 'claim', 'succeed'],
  discarded: ['claim', 'fail', 'discard'],
  'discarded in flight': ['claim', 'discard'],
};

/** Takes a new job into a situation, in a queue of the situation's name. Gives its id and its latest claim. */
export async function jobIn({ reprise, dlq, worker }: Instance, situation: Situation, options?: AddOptions) {
  const { id } = await reprise.queue(situation).add({ message_id: situation }, options);
  let claimed!: ClaimedJob;
  const steps: Record<Step, () => Promise<unknown>> = {
    claim: async () => {
      claimed = await worker.claimOne(situation);
    },
    succeed: () => worker.succeed(claimed),
    fail: () => worker.fail(claimed),
    failForGood: () => worker.fail(claimed, 'permanent'),
    replay: () => dlq.replay(id),
    replayInBulk: () => dlq.replayMatching({ filter: { q: id }, confirmCount: 1 }),
    discard: () => dlq.discard(id),
  };
  for (const step of ROUTES[situation]) await steps[step]();
  return { id, claimed };
}

/** One job in each situation. Gives their ids. */
export async function jobsInEverySituation(instance: Instance, options?: AddOptions) {
  const ids = {} as Record<Situation, string>;
  for (const situation of EVERY_SITUATION) ids[situation] = (await jobIn(instance, situation, options)).id;
  return ids;
}

/** Adds entries whose payloads count from 0. They are dead letters, or with `permanent` false, waiting retries. */
export async function addEntries({ reprise }: Instance, queue: string, count: number, permanent = true) {
  const error = { message: 'Down', permanent };
  const target = reprise.queue(queue);
  return idsOf(await Promise.all(range(count).map((payload) => target.addFailed(payload, error))));
}

/** A handler that always fails. */
export function failing(): never {
  throw new Error('Down');
}

/** Works a queue with `handler`, and gives the list that each run is added to. */
export function watchRuns({ reprise, clock }: Instance, queue: string, handler = (): unknown => undefined) {
  const runs: { id: string; payload: unknown; at: number }[] = [];
  reprise.queue(queue).work(({ id, payload }) => {
    runs.push({ id, payload, at: clock.now() });
    return handler();
  });
  return runs;
}
