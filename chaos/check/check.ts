import { setImmediate } from 'node:timers/promises';
import { findEvent } from '../events.ts';
import { KEYED_QUEUES, type KeyedPayload } from '../keyed-queues.ts';
import type { Delivery, Ledgers } from '../ledgers.ts';
import { PULLED_QUEUE } from '../pull.ts';
import { CHANNEL, SCHEDULE_NAMES } from '../schedules.ts';
import { RESUMED_QUEUE } from '../steps.ts';
import type { Query } from '../stores/store-under-test.ts';
import type { Payload } from '../workload.ts';
import { Additions } from './additions.ts';
import { Explanations } from './explanations.ts';
import { FanOuts } from './fan-outs.ts';
import { explainRepeats, isUnfinished, type JobCase, judgeClaims, judgeStatus, REPLAY } from './job-rules.ts';
import { KeyedRules } from './keyed-rules.ts';
import { hasFailed, judgeNotices } from './notice-rules.ts';
import { PulledJobs } from './pull-rules.ts';
import { findMiscounts } from './recount.ts';
import { findOverlaps, judgeOrigins, readHistory } from './schedule-rules.ts';
import { ResumedJobs } from './step-rules.ts';
import { readStoredJobs, type StoredJob } from './stored-jobs.ts';

/** Each check, and what it means to pass it. */
export const CHECKS = {
  jobs: 'Every acknowledged job is kept, and ends in one status that agrees with the receiver',
  leases: 'No job is claimed twice under a live lease',
  duplicates: 'Every duplicate delivery is explained by a fault',
  pipelines: 'Every acknowledged event has one job for each destination, and any other has all or none',
  schedules: 'No tick makes two jobs, and no runs of one schedule overlap without a fault',
  notifications: 'Every failed run makes one notification, which reaches its channel',
  steps: 'A step that was stored never runs again, and no job skips a step that was not',
  pull: "A pull queue's histories agree with what its workers were told, and each key runs in order",
  order: 'The jobs of an order key reach the receiver one at a time and in order, and wait behind a dead letter',
  limits: 'No group or queue has more requests at once, or sooner, than its limits allow',
  stuck: 'No job of a group or an order key is left waiting',
  counts: 'The rollup counts equal a recount',
  surprises: 'No crash, stall or unexpected error',
} as const;

export interface Violation {
  readonly check: keyof typeof CHECKS;
  readonly message: string;
}

export interface Findings {
  readonly violations: readonly Violation[];
  /** Counts, by heading and then by label. */
  readonly figures: Record<string, Record<string, number>>;
}

/** The tolerance for lease times. A process knows the database's clock only to within one round trip. */
const CLOCK_ERROR_MS = 20;

/**
 * Compares the database with the ledgers, which are the run's own records of what it sent and received. It reads the
 * database with its own SQL, not through Reprise.
 */
export async function check(query: Query, ledgers: Ledgers, signal?: AbortSignal): Promise<Findings> {
  const violations: Violation[] = [];
  const figures: Findings['figures'] = { Adds: {}, Faults: {}, Operators: {}, Deliveries: {}, Duplicates: {} };
  const report = (check: Violation['check'], message: string): unknown => violations.push({ check, message });
  const addFigure = (heading: string, label: string, count = 1): void => {
    figures[heading] ??= {};
    figures[heading][label] = (figures[heading][label] ?? 0) + count;
  };

  const [acknowledged, faults, actions] = [ledgers.acknowledged.read(), ledgers.faults.read(), ledgers.actions.read()];
  const additions = new Additions(ledgers.sent.read(), acknowledged);
  const receipts = ledgers.receipts.read();
  const fanOuts = new FanOuts(ledgers.eventCalls.read(), receipts);
  const runs = new Map(SCHEDULE_NAMES.map((name) => [name, [] as JobCase[]]));
  const notices: StoredJob[] = [];
  const explanations = new Explanations(faults, actions, ledgers.lags.read());
  const resumed = new ResumedJobs(ledgers.resumedJobs.read(), ledgers.stepCalls.read());
  await resumed.readStoredSteps(query);
  const pulled = new PulledJobs(ledgers.pulledJobs.read(), ledgers.pulledAttempts.read());
  const keyed = new KeyedRules(ledgers.lags.read());
  const unmatched = new Map<number, Delivery[]>();
  for (const delivery of ledgers.deliveries.read()) {
    unmatched.set(delivery.id, [...(unmatched.get(delivery.id) ?? []), delivery]);
    addFigure('Deliveries', 'in all');
    addFigure('Deliveries', 'near a fault', explanations.faultBehind(delivery) ? 1 : 0);
  }

  for await (const page of readStoredJobs(query)) {
    // SQLite's reads are synchronous. Yield to the event loop after each page, so that Ctrl-C is handled.
    await setImmediate(undefined, { signal });
    for (const job of page) {
      const deliveries = unmatched.get(job.id)?.sort((a, b) => a.attempt - b.attempt) ?? [];
      unmatched.delete(job.id);
      const payload = readPayload(job);
      const identity = { id: job.id, queue: job.queue, event: payload.event ?? '' };
      const jobCase = { job, identity, deliveries, explanations };
      const blame = (check: Violation['check'], problem: string | undefined): unknown =>
        problem && report(check, `Job ${job.id} ${problem}: ${JSON.stringify({ ...job, deliveries })}`);
      const event = findEvent(job.payload);
      const earlierRuns = runs.get(payload.schedule ?? '');
      if (job.queue === `reprise:notify:${CHANNEL}`) notices.push(job);
      else if (job.queue === PULLED_QUEUE) for (const message of pulled.judge(job)) report('pull', message);
      else if (job.queue === RESUMED_QUEUE) for (const message of resumed.judge(job)) report('steps', message);
      else if (event) {
        blame('pipelines', fanOuts.judge(jobCase, event));
        if (!fanOuts.isRefused(job.queue, event)) blame('jobs', judgeStatus(jobCase));
      } else if (earlierRuns) {
        earlierRuns.push(jobCase);
        blame('jobs', judgeStatus(jobCase));
      } else if (job.queue in KEYED_QUEUES) {
        keyed.add(jobCase, payload as KeyedPayload);
        blame('jobs', additions.judge(jobCase, payload));
        blame(isUnfinished(job) ? 'stuck' : 'jobs', judgeStatus(jobCase));
      } else blame('jobs', additions.judge(jobCase, payload) ?? judgeStatus(jobCase));
      blame('leases', judgeClaims(jobCase));
      for (const cause of explainRepeats(jobCase)) {
        if (cause === REPLAY) addFigure('Deliveries', 'replays');
        else addFigure('Duplicates', cause ?? 'unexplained');
        if (!cause) blame('duplicates', 'was delivered again with no fault to explain it');
      }
      addFigure('Final statuses', job.entry ?? (job.live === null ? 'succeeded' : 'queued'));
      if (job.reason === 'crash_loop') addFigure('Leases', 'dead letters for a crash loop');
      for (const outcome of job.outcomes) if (outcome === 'lease_lost') addFigure('Leases', 'lost');
    }
  }
  for (const message of additions.missing()) report('jobs', message);
  for (const id of unmatched.keys()) report('jobs', `Job ${id} was delivered and is not stored`);

  for (const message of keyed.judgeOrder()) report('order', message);
  for (const message of keyed.judgeLimits()) report('limits', message);
  for (const message of resumed.missing()) report('steps', message);
  for (const message of pulled.remainingProblems()) report('pull', message);
  for (const message of fanOuts.missing()) report('pipelines', message);

  const [history, requests, messages] = [await readHistory(query), ledgers.runRequests.read(), ledgers.messages.read()];
  for (const [name, itsRuns] of runs) {
    const its = ({ schedule }: { schedule: string }): boolean => schedule === name;
    for (const problem of judgeOrigins({ runs: itsRuns, lines: history.filter(its), requests: requests.filter(its) })) {
      report('schedules', `${name}: ${problem}`);
    }
    for (const { deliveries, cause } of findOverlaps(itsRuns)) {
      addFigure('Schedules', `overlaps (${cause ?? 'unexplained'})`);
      if (!cause) report('schedules', `${name}: Two runs overlapped with no fault: ${JSON.stringify(deliveries)}`);
    }
  }
  const allRuns = [...runs.values()].flat();
  for (const message of judgeNotices(allRuns, notices, messages)) report('notifications', message);

  const takeovers = await query<{ job_id: number; lease_left_ms: number }>('select * from chaos_takeovers');
  for (const { job_id: id, lease_left_ms: left } of takeovers) {
    if (left > CLOCK_ERROR_MS) report('leases', `Job ${id} was taken from a lease that had ${left} ms left`);
  }
  for (const message of await findMiscounts(query)) report('counts', message);
  for (const { what } of ledgers.surprises.read()) report('surprises', what);

  for (const { ids, tries } of acknowledged) {
    addFigure('Adds', 'jobs acknowledged', ids.length);
    addFigure('Adds', 'adds repeated under their key', tries > 1 ? 1 : 0);
  }
  addFigure('Adds', 'adds given up', additions.unacknowledged.adds);
  addFigure('Adds', 'of those stored all the same', additions.unacknowledged.stored);
  figures['Resumed jobs'] = resumed.figures;
  figures['Pulled jobs'] = pulled.figures;
  figures['Groups, order'] = keyed.figures;
  figures.Events = { ...fanOuts.figures, 'calls repeated': receipts.filter(({ tries }) => tries > 1).length };
  addFigure('Schedules', 'runs', allRuns.length);
  addFigure('Schedules', 'runs that failed', allRuns.filter(hasFailed).length);
  addFigure(
    'Schedules',
    'runs replayed',
    allRuns.filter(({ identity }) => explanations.asked('replay', identity)).length,
  );
  for (const { jobId, startedBy } of history) addFigure('Their histories', jobId === null ? 'skips' : startedBy);
  addFigure('Notifications', 'jobs', notices.length);
  for (const { event, status } of messages) addFigure('Notifications', status === 200 ? event : 'refused');
  addFigure('Leases', 'taken over', takeovers.length);
  for (const { kind, stoppedAll } of faults) addFigure('Faults', stoppedAll ? `${kind} (stopped all)` : kind);
  for (const { verb, ids } of actions)
    addFigure('Operators', `${verb} ${ids ? (ids.length > 1 ? 'selected' : 'one') : 'matching'}`);
  return { violations, figures };
}

function readPayload({ payload }: StoredJob): Partial<Payload> {
  try {
    return JSON.parse(payload) ?? {};
  } catch {
    return {};
  }
}
