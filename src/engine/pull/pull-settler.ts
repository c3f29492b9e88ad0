import { LRUCache } from 'lru-cache';
import { mayBeOutage } from '../../core/flow/breaker.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { isStopped } from '../../core/jobs/job-state.ts';
import { LIMITS } from '../../core/limits.ts';
import { type Refusal, type Renewed, refused, type Settled } from '../../core/pull/pull-replies.ts';
import type { PullOutcome } from '../../core/pull/pull-requests.ts';
import type { Receipt } from '../../core/pull/receipt.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import type { Lease } from '../../store/queries/jobs/claims.ts';
import {
  type HeldJob,
  readHeld,
  readLeaseEnds,
  readPayloads,
  renewHeld,
} from '../../store/queries/pull/pulled-leases.ts';
import { retryOnConflict } from '../../store/retry-on-conflict.ts';
import type { LeasedJob, QueueLeaser } from '../jobs/queue-leaser.ts';
import type { WorkerServices } from '../jobs/worker-services.ts';
import type { Runtime } from '../runtime.ts';
import { reportedResult } from './pull-results.ts';
import type { Receipts } from './receipts.ts';

/** About what a remembered job takes in memory, apart from its payload. */
const JOB_BYTES = 400;

const OK: Settled = { ok: true };

/** The unsettled jobs of a claim that this process made. */
interface KnownClaim {
  readonly until: number;
  readonly startedAt: number;
  readonly jobs: Map<number, LeasedJob>;
}

/** An outcome with a valid receipt. */
interface Report {
  readonly receipt: Receipt;
  readonly outcome: PullOutcome;
  /** Whether this request's write recorded it. */
  isWritten: boolean;
}

interface Attempt {
  readonly report: Report;
  readonly job: LeasedJob;
  readonly startedAt: number;
}

/** Renews and settles the attempts of one queue's pull workers, whichever process gave them their jobs. */
export class PullSettler {
  readonly #leaser: QueueLeaser;
  readonly #runtime: Runtime;
  readonly #services: WorkerServices;
  readonly #receipts: Receipts;
  readonly #onSettled: (() => void) | undefined;
  /** By token. It only saves a query: a write checks the job's state, and a job that is not here is read. */
  readonly #known = new LRUCache<number, KnownClaim>({ maxSize: 2 * LIMITS.pulledBytes });
  /** The requests that are writing an outcome, by job id. A transaction cannot take two outcomes for one job. */
  readonly #writing = new Map<number, Promise<void>>();

  constructor(
    leaser: QueueLeaser,
    parts: { runtime: Runtime; services: WorkerServices; receipts: Receipts },
    onSettled?: () => void,
  ) {
    this.#leaser = leaser;
    this.#runtime = parts.runtime;
    this.#services = parts.services;
    this.#receipts = parts.receipts;
    this.#onSettled = onSettled;
  }

  remember({ token, until }: Lease, startedAt: number, jobs: readonly LeasedJob[]): void {
    const claim: KnownClaim = { until, startedAt, jobs: new Map() };
    let size = 0;
    for (const job of jobs) {
      claim.jobs.set(job.id, job);
      size += JOB_BYTES + job.payload.length + (job.extras?.length ?? 0);
    }
    if (size > 0) this.#known.set(token, claim, { size });
  }

  /** Records the result of a leased job that no pull worker gets. */
  end(job: LeasedJob, result: Result): void {
    const { inFlight } = this.#services;
    inFlight.begin();
    this.#leaser.record(job, result, false, () => {
      this.#onSettled?.();
      inFlight.end();
    });
  }

  async renew(texts: readonly string[]): Promise<Renewed[]> {
    const { store } = this.#runtime;
    const receipts = this.#receipts.read(texts);
    const valid = receipts.filter((receipt) => receipt !== null);
    const held = await retryOnConflict(() => renewHeld(store, valid, this.#leaser.definition));
    const ends = await this.#readEnds(valid.filter(({ id, token }) => held.get(id)?.token !== token));
    const now = store.now();
    return receipts.map((receipt) => {
      if (!receipt) return refused('invalid_receipt');
      const job = held.get(receipt.id);
      if (job?.token !== receipt.token) return refused(ends.get(receipt) ?? 'lease_lapsed');
      const { leaseUntil, status } = job;
      return { ok: true, leaseUntil: new Date(leaseUntil), leaseMs: leaseUntil - now, discarded: isStopped(status) };
    });
  }

  /** Resolves when the outcomes are committed. */
  async settle(outcomes: readonly PullOutcome[]): Promise<Settled[]> {
    const reports = this.#receipts
      .read(outcomes.map(({ receipt }) => receipt))
      .map((receipt, at) => receipt && { receipt, outcome: outcomes[at] as PullOutcome, isWritten: false });
    const valid = reports.filter((report) => report !== null);
    await this.#write(valid);
    const ends = await this.#readEnds(valid.filter(({ isWritten }) => !isWritten).map(({ receipt }) => receipt));
    return reports.map((report) => {
      if (!report) return refused('invalid_receipt');
      const end = report.isWritten ? 'already_settled' : ends.get(report.receipt);
      if (!end) throw new RepriseError('unavailable', 'Not every outcome could be stored. Send them again.');
      return end === 'already_settled' ? OK : refused(end);
    });
  }

  async #readEnds(receipts: readonly Receipt[]): Promise<Map<Receipt, Refusal | null>> {
    const ends = receipts.length > 0 ? await readLeaseEnds(this.#runtime.store, receipts) : [];
    return new Map(receipts.map((receipt, at) => [receipt, ends[at] ?? null]));
  }

  async #write(reports: readonly Report[]): Promise<void> {
    const now = this.#runtime.store.now();
    const known: Attempt[] = [];
    const unknown: Report[] = [];
    for (const report of reports) {
      const { id, token } = report.receipt;
      const claim = this.#known.peek(token);
      const job = claim?.jobs.get(id);
      if (claim && job && claim.until > now) known.push({ report, job, startedAt: claim.startedAt });
      else unknown.push(report);
      if (claim?.jobs.delete(id) && claim.jobs.size === 0) this.#known.delete(token);
    }
    await Promise.all([this.#record(known), unknown.length > 0 && this.#readAndRecord(unknown)]);
  }

  async #readAndRecord(reports: readonly Report[]): Promise<void> {
    const { store } = this.#runtime;
    const held = await readHeld(
      store,
      reports.map(({ receipt }) => receipt),
    );
    await this.#leaser.gate.readBreakers([...held.values()]);
    let part: { report: Report; job: HeldJob }[] = [];
    let payloadIds: number[] = [];
    let bytes = 0;
    for (const [at, report] of reports.entries()) {
      const job = held.get(report.receipt.id);
      if (job?.token === report.receipt.token) {
        part.push({ report, job });
        // Only a job's first failure needs its payload, for the search keys.
        if (report.outcome.error && job.status === 'queued') {
          payloadIds.push(job.id);
          bytes += job.size;
        }
      }
      if (bytes < LIMITS.pulledBytes && at < reports.length - 1) continue;
      const payloads = await readPayloads(store, payloadIds);
      await this.#record(
        part.map(({ report, job }) => ({
          report,
          job: { ...job, payload: payloads.get(job.id) ?? 'null' },
          startedAt: job.claimedAt,
        })),
      );
      [part, payloadIds, bytes] = [[], [], 0];
    }
  }

  /** Resolves when each attempt's job has had an outcome written, by this request or by one that came before it. */
  async #record(attempts: readonly Attempt[]): Promise<void> {
    const endedAt = this.#runtime.store.now();
    const earlier = new Set<Promise<void>>();
    let open = 0;
    let finish = (): void => {};
    const written = new Promise<void>((resolve) => {
      finish = resolve;
    });
    const done = ({ claimed }: { claimed: { id: number } }): void => {
      this.#writing.delete(claimed.id);
      if (--open === 0) finish();
    };
    for (const { report, job, startedAt } of attempts) {
      const other = this.#writing.get(job.id);
      if (other) {
        earlier.add(other);
        continue;
      }
      const result = reportedResult(this.#runtime, job.queue, report.outcome, startedAt, endedAt);
      this.#writing.set(job.id, written);
      open++;
      report.isWritten = true;
      this.#leaser.record(job, result, report.receipt.keepsRetries && mayBeOutage(result), done, () => {
        report.isWritten = false;
      });
    }
    if (open === 0) finish();
    await Promise.all([written, ...earlier]);
    if (attempts.length > 0) this.#onSettled?.();
  }
}
