import { crc32 } from 'node:zlib';
import type { Delivery } from '../ledgers.ts';
import { MAX_RETRIES } from '../workload.ts';
import type { Explanations, Identity } from './explanations.ts';
import type { StoredJob } from './stored-jobs.ts';

/** One job, with its deliveries in the order of their attempts. */
export interface JobCase {
  readonly job: StoredJob;
  readonly identity: Identity;
  readonly deliveries: readonly Delivery[];
  readonly explanations: Explanations;
}

/** A job must lose at least this many leases before it may become a dead letter with the reason `crash_loop`. */
const CRASH_LOOP_LOSSES = 4;

const count = <Item>(items: readonly Item[], wanted: Item): number => items.filter((item) => item === wanted).length;

export function mayBeCrashLoop({ outcomes }: StoredJob): boolean {
  return count(outcomes, 'lease_lost') >= CRASH_LOOP_LOSSES;
}

export function isUnfinished({ live, entry }: StoredJob): boolean {
  return live !== null || entry === 'retrying' || entry === 'replaying';
}

/** What is wrong with the job's payload, if anything. `digest` is the CRC-32 of the payload that was sent. */
export function judgeBytes({ job, deliveries }: JobCase, digest: number): string | undefined {
  if (crc32(job.payload) !== digest) return 'is stored with other bytes';
  return deliveries.some((delivery) => delivery.digest !== digest) ? 'was delivered with other bytes' : undefined;
}

/** What is wrong with the job's final status, if anything. */
export function judgeStatus(jobCase: JobCase): string | undefined {
  const { job, deliveries } = jobCase;
  const { entry, outcomes } = job;
  if (isUnfinished(job)) return 'is unfinished';
  const statuses = job.successes + (entry === null ? 0 : 1);
  if (statuses !== 1) return `has ${statuses} final statuses`;
  if (outcomes.includes(undefined) || deliveries.some(({ attempt }) => attempt > outcomes.length)) {
    return 'has an attempt missing from its history';
  }
  for (const { attempt, status } of deliveries) {
    const outcome = outcomes[attempt - 1];
    if (outcome === (status === 200 ? 'failed' : 'succeeded')) return `${outcome} on an answer of ${status}`;
  }
  if (entry !== null && entry !== 'resolved') return judgeDeadLetter(jobCase);
  if (outcomes.at(-1) !== 'succeeded' || count(outcomes, 'succeeded') > 1) return 'does not end in its one success';
  return deliveries.at(-1)?.attempt === outcomes.length ? undefined : 'succeeded without reaching the receiver';
}

function judgeDeadLetter({ job, identity, deliveries, explanations }: JobCase): string | undefined {
  const { entry, reason, outcomes } = job;
  const last = deliveries.at(-1);
  if (outcomes.includes('succeeded')) return `is ${entry} after a success`;
  if (last?.status === 200 && !explanations.whyUnrecorded(identity, last, outcomes[last.attempt - 1])) {
    return `is ${entry}, though the receiver accepted it`;
  }
  const discarded = explanations.asked('discard', identity);
  if (entry === 'discarded') return discarded ? undefined : 'is discarded, though no operator asked';
  const failures = deliveries.filter(({ status }) => status !== 200).length;
  const gaveUp =
    (reason === 'permanent' && last?.status === 410) ||
    (reason === 'exhausted' && failures > MAX_RETRIES) ||
    (reason === 'crash_loop' && mayBeCrashLoop(job));
  // An operator can make a job pending without using up its retries: a replay makes only one attempt, and a restore
  // makes none.
  const putBack = explanations.asked('restore', identity) || (failures > 0 && explanations.asked('replay', identity));
  const stopped = discarded || outcomes.length > count(outcomes, 'failed');
  return gaveUp || (stopped && putBack) ? undefined : `is pending (${reason}) with no cause`;
}

/** Each claim that runs has an attempt number of its own, so two deliveries with one number are two claims at once. */
export function judgeClaims({ deliveries }: JobCase): string | undefined {
  const twice = deliveries.find(({ attempt }, index) => attempt === deliveries[index - 1]?.attempt);
  return twice && `had attempt ${twice.attempt} delivered twice`;
}

/**
 * Finds each repeated delivery that is not an ordinary retry, and returns its cause, or undefined if nothing explains
 * it. Such a delivery follows a success, a permanent failure, the last retry, or an answer that was not recorded.
 */
export function explainRepeats({ job, identity, deliveries, explanations }: JobCase): (string | undefined)[] {
  const causes: (string | undefined)[] = [];
  let failures = 0;
  for (const [index, next] of deliveries.slice(1).entries()) {
    const earlier = deliveries[index] as Delivery;
    const outcome = job.outcomes[earlier.attempt - 1];
    if (earlier.status === 200 || outcome !== 'failed') {
      causes.push(explanations.whyUnrecorded(identity, earlier, outcome));
    } else if (++failures > MAX_RETRIES || earlier.status === 410) {
      causes.push(
        explanations.asked('replay', identity, { from: earlier.from, until: next.from }) ? REPLAY : undefined,
      );
    }
  }
  return causes;
}

/** The cause of a repeated delivery that an operator asked for. It is not counted as a duplicate. */
export const REPLAY = 'replay';
