import { admitToReplay, withdrawFromReplay } from '../../core/dlq/decide-action.ts';
import type { JobState } from '../../core/jobs/job-state.ts';
import type { ReplayMove } from '../../core/replays/replay-ledger.ts';
import { readEditablePayloads } from '../../store/queries/dlq/editable-payloads.ts';
import { type Edit, editStatements } from '../../store/queries/dlq/revisions.ts';
import { readSchemaQueues } from '../../store/queries/queues/workers.ts';
import { type Part, readHeld } from '../../store/queries/replays/replay-entries.ts';
import type { StoredReplay } from '../../store/queries/replays/replays.ts';
import type { Statement } from '../../store/statement.ts';
import type { Runtime } from '../runtime.ts';
import { Patcher } from './patcher.ts';
import { readToRelease } from './read-to-release.ts';

/** How many more entries are tried in the same step, to take the places of rejected ones. */
const REPLACEMENTS = 500;

/** A slice takes no further entries once its payloads have this many characters. */
const MOST_CHARACTERS = 8 * 1024 * 1024;

/** The next entries of a replay that has a patch: those to send, with their edits, and those that are rejected. */
export class PatchedSlice {
  readonly #runtime: Runtime;
  readonly #replay: StoredReplay;
  readonly #patcher: Patcher;
  readonly #accepted: JobState[] = [];
  readonly #rejected: ReplayMove[] = [];
  readonly #edits: Edit[] = [];
  readonly #tried = new Set<number>();
  #characters = 0;

  constructor(runtime: Runtime, replay: StoredReplay, patchText: string) {
    this.#runtime = runtime;
    this.#replay = replay;
    this.#patcher = new Patcher(runtime, patchText);
  }

  get hasRejections(): boolean {
    return this.#rejected.length > 0;
  }

  /** Of the served queues, those that this process may patch. It leaves a queue to a live worker that has its schema. */
  async queuesAmong(served: readonly string[]): Promise<string[]> {
    const { store, queues } = this.#runtime;
    const elsewhere = await readSchemaQueues(store);
    return served.filter((queue) => queues.settingsOf(queue).schema || !elsewhere.has(queue));
  }

  /** Goes through the part's oldest entries until `wanted` are accepted, and returns the ids of those. */
  async take(part: Part, wanted: number): Promise<number[]> {
    const { store } = this.#runtime;
    const [acceptedBefore, rejectedBefore] = [this.#accepted.length, this.#rejected.length];
    const goal = acceptedBefore + wanted;
    await this.#decide(await readHeld(store, this.#replay.id, part, wanted), goal);
    if (this.#rejected.length > rejectedBefore)
      await this.#decide(await readHeld(store, this.#replay.id, part, wanted + REPLACEMENTS), goal);
    return this.#accepted.slice(acceptedBefore).map(({ id }) => id);
  }

  /** The changes to the entries, and the statements that must follow those in the same transaction. */
  changes(now: number): { moves: ReplayMove[]; edits?: Statement[] } {
    const { actor } = this.#replay;
    return {
      moves: [...this.#accepted.map((job) => admitToReplay(job, now, actor)), ...this.#rejected],
      edits: editStatements(this.#runtime.store, this.#edits, actor),
    };
  }

  async #decide(ids: readonly number[], goal: number): Promise<void> {
    if (ids.length === 0 || this.#characters >= MOST_CHARACTERS) return;
    const { store } = this.#runtime;
    // The states are read first, so that the moves conflict with any edit that is made after the payloads were read.
    const jobs = (await readToRelease(store, this.#replay, ids)).filter(({ id }) => !this.#tried.has(id));
    const states = new Map(jobs.map((job) => [job.id, job]));
    const { entries } = await readEditablePayloads(store, [...states.keys()]);
    for (const entry of entries) {
      if (this.#accepted.length >= goal || this.#characters >= MOST_CHARACTERS) return;
      const job = states.get(entry.id) as JobState;
      this.#tried.add(job.id);
      const { edit, rejection } = await this.#patcher.decide(entry);
      this.#characters += Math.max(entry.payload.length, edit?.payload.length ?? 0);
      if (rejection === undefined) this.#accepted.push(job);
      else this.#rejected.push({ ...withdrawFromReplay(job), rejection });
      if (edit) this.#edits.push(edit);
    }
  }
}
