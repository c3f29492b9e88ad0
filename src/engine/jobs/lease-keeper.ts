import { isStopped } from '../../core/jobs/job-state.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import type { Lease } from '../../store/queries/jobs/claims.ts';
import { readLeased, renewLeases } from '../../store/queries/jobs/leases.ts';
import type { Runtime } from '../runtime.ts';
import type { Run } from './run.ts';

const WATCH_MS = 250;

/** A renewal that has had no answer for this long counts as one that has failed. */
const NO_REPLY_MS = 1000;

/** The jobs of one claim, under one lease. */
export interface Claim extends Lease {
  runs: readonly Run[];
  /** How many of the claim's jobs have no committed outcome yet. */
  open: number;
  /**
   * Whether to check the claim's jobs in the database. A new claim skips one check, because most claims end before the
   * second and so never need the query.
   */
  watched: boolean;
}

/** Renews this process's leases, and interrupts a run whose lease is gone or whose job has been discarded. */
export class LeaseKeeper {
  readonly #runtime: Runtime;
  readonly #claims = new Map<number, Claim>();
  readonly periodicTask: PeriodicTask;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.periodicTask = new PeriodicTask(() => this.#renewAndCheck(), runtime.events.report);
  }

  get tokens(): ReadonlySet<number> {
    return new Set(this.#claims.keys());
  }

  keep(claim: Claim): void {
    this.#claims.set(claim.token, claim);
    this.periodicTask.runWithin(Math.min(WATCH_MS, (claim.until - this.#runtime.store.now()) / 4));
  }

  /**
   * Records that the outcome of one of the claim's jobs is committed. After the last one, the lease is no longer
   * renewed.
   */
  forget(token: number): void {
    const claim = this.#claims.get(token);
    if (claim && --claim.open === 0) this.#claims.delete(token);
  }

  /** Looks at every lease now, as after a discard in this process. */
  checkNow(): void {
    for (const claim of this.#claims.values()) claim.watched = true;
    this.periodicTask.runWithin(0);
  }

  /**
   * Checks every lease once, and interrupts the jobs that were discarded or lost. It is for a Cloudflare Worker, which
   * renews no leases and may make only a limited number of queries.
   */
  checkOnce(): Promise<void> {
    const claims = [...this.#claims.values()];
    for (const claim of claims) claim.watched = true;
    return this.#watch(claims);
  }

  /** The runs of every claim that is not over. */
  get runs(): Run[] {
    return [...this.#claims.values()].flatMap((claim) => claim.runs);
  }

  async #renewAndCheck(): Promise<number> {
    const claims = [...this.#claims.values()];
    const waitMs = claims.reduce((wait, { leaseMs }) => Math.min(wait, WATCH_MS, leaseMs / 4), 60_000);
    // If this process cannot reach the database, another process may still reach it and take over the expired leases.
    // Their jobs must therefore stop here.
    const interruptExpired = (): void => {
      const cutoff = this.#runtime.store.leaseCutoff();
      for (const { until, runs } of this.#claims.values())
        if (until <= cutoff) for (const run of runs) run.interrupt('lease_lost');
    };
    const noReplyTimer = setInterval(interruptExpired, NO_REPLY_MS).unref();
    try {
      await this.#renew(claims);
      await this.#watch(claims);
    } catch (error) {
      interruptExpired();
      // A periodic task normally waits one second after an error, and a short lease would expire in that time.
      this.periodicTask.runWithin(waitMs);
      throw error;
    } finally {
      clearInterval(noReplyTimer);
    }
    return waitMs;
  }

  async #renew(claims: readonly Claim[]): Promise<void> {
    const { store } = this.#runtime;
    const now = store.now();
    const due = claims.filter(({ until, leaseMs }) => until - now < leaseMs * 0.7);
    await renewLeases(
      store,
      due.map(({ token, leaseMs }) => ({ token, until: now + leaseMs })),
    );
    for (const claim of due) {
      claim.until = now + claim.leaseMs;
      claim.watched = true;
    }
  }

  async #watch(claims: readonly Claim[]): Promise<void> {
    const watched = claims.filter((claim) => claim.watched);
    for (const claim of claims) {
      claim.watched = true;
      // One long job must not keep the payloads of its whole claim in memory.
      claim.runs = claim.runs.filter((run) => !run.finished);
    }
    const held = await readLeased(
      this.#runtime.store,
      watched.map(({ token }) => token),
    );
    const heldById = new Map(held.map((job) => [job.id, job]));
    for (const { token, runs } of watched) {
      for (const run of runs) {
        const job = heldById.get(run.job.id);
        if (job?.token !== token) run.interrupt('lease_lost');
        else if (isStopped(job.status)) run.interrupt('discarded');
      }
    }
  }
}
