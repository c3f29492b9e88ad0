import type { Result } from '../core/decide-outcome.ts';
import { BLAME } from '../core/suspects.ts';
import { Activity } from '../engine/activity.ts';
import type { QueueWorker } from '../engine/queue-worker.ts';
import { Run, SHUTDOWN_PATIENCE_MS } from '../engine/run.ts';
import { CLAIM_BYTES, type ClaimedJob, type ClaimRequest, newLease } from '../store/queries/claims.ts';
import { addBlame } from '../store/queries/suspects.ts';
import type { Invocation } from './invocation.ts';
import { OutOfQueries } from './query-meter.ts';
import type { SubrequestMeter, Tab } from './subrequest-meter.ts';

/** Writing outcomes takes ids, causes, schedules, channels and breakers, and again after a conflict. */
const RECORDING_QUERIES = 12;

/** A probe is looked for before its claim, and a scheduled run then takes its turn. */
const STARTING_QUERIES = 3;

/** How long after the end of its run a lease lasts, for the last outcomes to be written. */
const LEASE_MARGIN_MS = 30_000;

/** How long a wave stays for the further turns of a rate limit. Each costs only its claim. */
const TURNS_MS = 20_000;

/** The most payload text that a wave claims, from all its queues. A Worker has 128 MB of memory. */
const WAVE_BYTES = CLAIM_BYTES / 2;

/** What a wave takes from one queue. */
export interface Share {
  readonly worker: QueueWorker;
  readonly request: ClaimRequest;
  /** Whether it is for one suspect with nothing before or beside it, so that the end of the run would be its doing. */
  readonly isAlone?: boolean;
}

/** What came of a share. */
export interface Haul {
  readonly jobs: number;
  /** The most subrequests that one of them made. */
  readonly calls: number;
}

/** The most queries that a wave over so many queues needs. Each queue's causes are read apart. */
export function queriesOfWave(queues: number): number {
  return STARTING_QUERIES + RECORDING_QUERIES + queues;
}

/**
 * Claims from several queues in one query, runs all those jobs, and writes their outcomes together. The queries for
 * that are kept back from the start. Leases outlast the run, so none is renewed.
 */
export async function runWave(
  { engine, queries, settings }: Invocation,
  subrequests: SubrequestMeter,
  shares: readonly Share[],
  withinMs: number,
): Promise<Haul[]> {
  const { store, events, sleep } = engine.runtime;
  const startedAt = performance.now();
  const spent = (): number => performance.now() - startedAt;
  const { crew } = engine.parts;
  const running = new Activity();
  const runs: Run[] = [];
  const ended: { worker: QueueWorker; job: ClaimedJob; result: Result }[] = [];

  async function start({ worker, request, isAlone }: Share): Promise<Tab[]> {
    const { task, gate } = worker;
    const lease = newLease(store, withinMs - spent() + LEASE_MARGIN_MS);
    const { jobs } = await gate.claim(lease, { ...request, maxBytes: Math.floor(WAVE_BYTES / shares.length) });
    if (isAlone && jobs[0]) await addBlame(store, jobs[0], BLAME.alone);
    const batchTab = task.batcher && { calls: 0 };
    running.begin(jobs.length);
    return jobs.map((job) => {
      const tab = batchTab ?? { calls: 0 };
      const run = new Run(job, lease, { ...task, handler: subrequests.excusing(task.handler, tab) }, (_, result) => {
        task.batcher?.leave(job.id);
        ended.push({ worker, job, result });
        running.end();
      });
      runs.push(run);
      run.start(performance.now());
      return tab;
    });
  }

  async function startInTurns(share: Share): Promise<Tab[]> {
    const { gate } = share.worker;
    const { limit } = share.request;
    const tabs = await start(share);
    for (let got = tabs.length; got > 0 && tabs.length < limit; ) {
      const { jobAt, breakerOpen } = gate.passage();
      const waitMs = Math.max(0, jobAt - store.now()) + 1;
      if (!gate.paced || breakerOpen || spent() + waitMs > Math.min(TURNS_MS, withinMs / 2)) break;
      await sleep(waitMs);
      if (queries.left <= STARTING_QUERIES) break;
      const more = await start({ ...share, request: { ...share.request, limit: limit - tabs.length } });
      tabs.push(...more);
      got = more.length;
    }
    return tabs;
  }

  const hauls = await queries.keeping(RECORDING_QUERIES + shares.length, async () => {
    const claims = await Promise.allSettled(shares.map(startInTurns));
    if (!(await running.idle(withinMs - spent()))) {
      for (const run of runs) run.endRound({ lengthMs: settings.limits.time, limit: "the run's time limit" });
      await running.idle(2 * SHUTDOWN_PATIENCE_MS);
    }
    return claims.map((claim): Haul => {
      if (claim.status === 'rejected' && !(claim.reason instanceof OutOfQueries)) events.report(claim.reason);
      const tabs = claim.status === 'fulfilled' ? claim.value : [];
      return { jobs: tabs.length, calls: tabs.reduce((most, { calls }) => Math.max(most, calls), 0) };
    });
  });

  await Promise.all(
    ended.map(({ worker: { gate, definition }, job, result }) => {
      const { payload, extras } = job;
      gate.observe(job, result);
      const settlement = {
        claimed: job,
        payload,
        extras,
        result,
        definition,
        isFreeProbe: gate.isFreeProbe(job, result),
      };
      return new Promise((done) => crew.recorder.record({ ...settlement, done }));
    }),
  );
  await crew.activity.idle(LEASE_MARGIN_MS);
  return hauls;
}
