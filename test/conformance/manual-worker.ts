import { formatId } from '../../src/core/id.ts';
import type { Result } from '../../src/core/jobs/decide-outcome.ts';
import { BLAME } from '../../src/core/jobs/suspects.ts';
import { Recorder } from '../../src/engine/jobs/recorder.ts';
import type { Runtime } from '../../src/engine/runtime.ts';
import { claimWhileClosed } from '../../src/store/queries/flow/gates.ts';
import type { ClaimedJob } from '../../src/store/queries/jobs/claimed-jobs.ts';
import { newLease } from '../../src/store/queries/jobs/claims.ts';
import { ORDINARY_LANES, SUSPECT_LANE } from '../../src/store/queries/jobs/lanes.ts';
import { addBlame } from '../../src/store/queries/jobs/suspects.ts';

export const LEASE_MS = 30_000;

export function publicId(job: { id: number }) {
  return formatId('job', job.id);
}

/** Claims and settles as a worker does, one step at a time. It renews no lease. */
export class ManualWorker {
  readonly #runtime: Runtime;
  readonly #recorder: Recorder;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#recorder = new Recorder(runtime, () => {});
  }

  /** Each suspect is claimed as if it ran alone in a process of its own. */
  async claim(queue: string, limit = 1000, suspects = false, leaseMs = LEASE_MS) {
    const { store } = this.#runtime;
    const lanes = suspects ? [SUSPECT_LANE] : ORDINARY_LANES;
    const { jobs } = await claimWhileClosed(store, newLease(store, leaseMs), { queue, limit, lanes });
    for (const job of suspects ? jobs : []) await addBlame(store, job, BLAME.alone);
    return jobs;
  }

  /** The queue's first due job, which must exist. */
  async claimOne(queue: string, suspects = false) {
    const [job] = await this.claim(queue, 1, suspects);
    if (!job) throw new Error(`Nothing is due in "${queue}"`);
    return job;
  }

  succeed(job: ClaimedJob) {
    return this.settle(job, { kind: 'succeeded', timing: this.#timing() });
  }

  abort(job: ClaimedJob) {
    return this.settle(job, { kind: 'aborted', timing: this.#timing() });
  }

  fail(job: ClaimedJob, code: 'delivery_failed' | 'permanent' = 'delivery_failed') {
    const failure = this.#runtime.failures.read(job.queue, code, { message: 'Down', detail: null, stack: null }, null);
    return this.settle(job, { kind: 'failed', timing: this.#timing(), failure, retryAfterMs: null });
  }

  async settle(claimed: ClaimedJob, result: Result) {
    const definition = await this.#runtime.queues.definitionOf(claimed.queue);
    await new Promise((done) => this.#recorder.record({ claimed, payload: claimed.payload, result, definition, done }));
  }

  #timing() {
    const now = this.#runtime.store.now();
    return { startedAt: now, endedAt: now, notes: null };
  }
}
