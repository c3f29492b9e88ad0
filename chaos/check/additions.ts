import type { Acknowledged, Sent } from '../ledgers.ts';
import type { Payload } from '../workload.ts';
import { type JobCase, judgeBytes } from './job-rules.ts';

interface Addition extends Sent {
  acknowledged?: readonly number[];
  /** The id that each of its payloads is stored under. */
  readonly stored: Map<number, number>;
}

/** Compares the stored jobs with the producers' ledgers. */
export class Additions {
  readonly #byNumber: Map<number, Addition>;

  constructor(sent: readonly Sent[], acknowledged: readonly Acknowledged[]) {
    this.#byNumber = new Map(sent.map((line) => [line.add, { ...line, stored: new Map() }]));
    for (const { add, ids } of acknowledged) (this.#byNumber.get(add) as Addition).acknowledged = ids;
  }

  /** Records that a job is stored, and returns what is wrong with it, if anything. */
  judge(jobCase: JobCase, { add = -1, item = -1 }: Partial<Payload>): string | undefined {
    const { job } = jobCase;
    const addition = this.#byNumber.get(add);
    const digest = addition?.digests[item];
    if (addition?.queue !== job.queue || digest === undefined) return 'was never sent';
    if (addition.stored.has(item)) return `is a second copy of job ${addition.stored.get(item)}`;
    addition.stored.set(item, job.id);
    return judgeBytes(jobCase, digest);
  }

  /** Describes each job that should be stored and is not. Call it after `judge` has seen every stored job. */
  *missing(): Generator<string> {
    for (const { add, digests, acknowledged, stored } of this.#byNumber.values()) {
      if (stored.size > 0 && stored.size < digests.length) yield `Add ${add} is stored in part`;
      if (!acknowledged) continue;
      for (const item of digests.keys()) {
        const id = acknowledged[item];
        if (id === undefined || stored.get(item) !== id) yield `Job ${id} of add ${add} was acknowledged and is lost`;
      }
    }
  }

  /** How many adds were not acknowledged, and how many of those were stored anyway. */
  get unacknowledged(): { adds: number; stored: number } {
    const adds = [...this.#byNumber.values()].filter(({ acknowledged }) => !acknowledged);
    return { adds: adds.length, stored: adds.filter(({ stored }) => stored.size > 0).length };
  }
}
