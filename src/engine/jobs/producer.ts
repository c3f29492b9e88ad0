import type { AddSettings } from '../../core/jobs/add-options.ts';
import { decideOutcome } from '../../core/jobs/decide-outcome.ts';
import { dueAtOf } from '../../core/jobs/due-time.ts';
import type { JobState, Move } from '../../core/jobs/job-state.ts';
import { applySchema, applySchemaNow, checkSize } from '../../core/jobs/payload.ts';
import { readReportedError } from '../../core/jobs/reported-error.ts';
import { hasCode } from '../../core/reprise-error.ts';
import { LockTimeout } from '../../store/driver.ts';
import { addJobs, addJobsNow } from '../../store/queries/jobs/add-jobs.ts';
import type { Added, Addition } from '../../store/queries/jobs/addition.ts';
import type { Runtime } from '../runtime.ts';
import type { WaitGroup } from '../wait-group.ts';
import { AddedMessages, checkBody } from './added-messages.ts';
import {
  type AddResult,
  encodeAll,
  type Failed,
  labelOf,
  type Prepared,
  placeAll,
  toAdditions,
  toResults,
} from './additions.ts';
import type { Dispatcher } from './dispatcher.ts';
import { GroupCommit } from './group-commit.ts';
import { KeyWaiters } from './key-waiters.ts';

interface Call {
  readonly additions: readonly Addition[];
  readonly resolve: (added: Added[]) => void;
  readonly reject: (error: unknown) => void;
}

const BATCH_BYTES = 4 * 1024 * 1024;
const ROW_BYTES = 400;

/** Checks payloads and stores them. Calls that arrive together share a transaction, and each is all or nothing. */
export class Producer {
  readonly #runtime: Runtime;
  readonly #dispatcher: Dispatcher;
  readonly #calls: WaitGroup;
  readonly #commits = this.#groupCommit();
  /**
   * Adds with keys have their own batches, because one key that a caller's open transaction has locked rolls back the
   * whole batch.
   */
  readonly #keyedCommits = this.#groupCommit();
  /**
   * Repeats the calls from a rolled-back batch whose own keys are not locked. If they shared a batch with new calls,
   * they could be rolled back again and again.
   */
  readonly #repeatedCommits = this.#groupCommit();
  /** The same two for adds that replace. They are written in order, so that the latest payload is the one that stays. */
  readonly #replacingCommits = this.#groupCommit(true);
  readonly #repeatedReplacingCommits = this.#groupCommit(true);
  readonly #keyWaiters: KeyWaiters<Call>;

  constructor(runtime: Runtime, dispatcher: Dispatcher, calls: WaitGroup) {
    this.#runtime = runtime;
    this.#dispatcher = dispatcher;
    this.#calls = calls;
    this.#keyWaiters = new KeyWaiters(runtime.store, (call) =>
      (replaces(call) ? this.#repeatedReplacingCommits : this.#repeatedCommits).submit(call),
    );
  }

  /**
   * Adds jobs. `keys` has one key for each payload. With `failed`, there is one payload, which is stored as a job whose
   * first attempt has failed.
   */
  async add(
    queue: string,
    values: readonly unknown[],
    settings: AddSettings,
    { keys, failed }: { keys?: readonly (string | undefined)[]; failed?: { error: unknown } },
  ): Promise<AddResult[]> {
    // Encode before the first `await`, so that the job does not change if the caller modifies the value afterwards.
    const messages = AddedMessages.of(values, settings);
    const payloads = encodeAll(values, messages);
    const texts = messages?.payloadsOf(payloads) ?? payloads;
    this.#calls.begin();
    try {
      const { store, queues } = this.#runtime;
      const { transaction } = settings;
      // This empty write throws if the store cannot join the caller's transaction. It must come first, because on
      // SQLite the next query would wait for the caller's own lock.
      if (transaction) await store.writeInside(transaction, []);
      const definition = await queues.definitionOf(queue);
      const { schema } = queues.settingsOf(queue);
      for (let index = 0; index < payloads.length; index++) {
        const payload = texts[index] as string;
        const body = messages?.bodyAt(index);
        if (body) checkBody(body, definition, queues.settingsOf(queue), labelOf(values, index));
        else checkSize(payload, definition.maxPayloadBytes, labelOf(values, index));
        // A failed job is stored even if its payload does not match the schema, because that may be why it failed.
        if (schema && !failed) await applySchema(schema, payload, labelOf(values, index));
      }

      const placements = placeAll(values, texts, settings, queues.placementPathsOf(queue, definition));
      const failure = failed && { error: failed.error, at: settings.failedAt?.getTime(), definition };
      const additions = toAdditions(queue, definition, payloads, placements, settings, keys, messages, failure);
      return toResults(additions, await this.addPrepared(additions, transaction));
    } finally {
      this.#calls.end();
    }
  }

  /**
   * Stores checked additions, for any queues, in one transaction. The caller must register itself in the engine's
   * `calls`, so that a shutdown waits for it.
   */
  addPrepared(prepared: readonly Prepared[], transaction?: object): Promise<Added[]> {
    return prepared.some(hasFailed) ? this.#storeFailed(prepared, transaction) : this.#store(prepared, transaction);
  }

  /** Adds one job on the caller's own SQLite connection, inside their transaction. */
  addNow(queue: string, value: unknown, settings: AddSettings): AddResult {
    const { store, queues, events } = this.#runtime;
    const messages = AddedMessages.of([value], settings);
    const payloads = encodeAll([value], messages);
    const [payload] = (messages?.payloadsOf(payloads) ?? payloads) as [string];
    const definition = queues.definitionInside(queue, settings.transaction);
    const body = messages?.bodyAt(0);
    if (body) checkBody(body, definition, queues.settingsOf(queue), 'payload');
    else checkSize(payload, definition.maxPayloadBytes, 'payload');
    const { schema } = queues.settingsOf(queue);
    if (schema) applySchemaNow(schema, payload, 'payload');
    const placements = placeAll([value], [payload], settings, queues.placementPathsOf(queue, definition));
    const keys = settings.key === undefined ? undefined : [settings.key];
    const additions = toAdditions(queue, definition, payloads, placements, settings, keys, messages);
    const [result] = toResults(additions, addJobsNow(store, additions, settings.transaction));
    // This part is asynchronous, so it runs only after the caller's synchronous transaction has ended.
    this.#calls
      .during(() => queues.definitionOf(queue))
      .then(() => {
        this.#dispatcher.expect(queue, waitOf(additions[0] as Addition, store.now()));
        if (additions.some(hasOrderKey)) this.#dispatcher.order.admitSoon();
      }, events.report);
    return result as AddResult;
  }

  #store(additions: readonly Addition[], transaction: object | undefined): Promise<Added[]> {
    if (additions.length === 0) return Promise.resolve([]);
    if (transaction) return addJobs(this.#runtime.store, additions, { transaction });
    return new Promise((resolve, reject) => {
      const call = { additions, resolve, reject };
      if (!additions.some(hasKey) && !replaces(call)) this.#commits.submit(call);
      else if (!this.#keyWaiters.joinIfLocked(call))
        (replaces(call) ? this.#replacingCommits : this.#keyedCommits).submit(call);
    });
  }

  async #storeFailed(prepared: readonly Prepared[], transaction: object | undefined): Promise<Added[]> {
    const moves = new Map<number, Move>();
    const additions = prepared.map((addition, index): Addition => {
      const { failed } = addition;
      if (!failed) return addition;
      const fail = (claimed: JobState): Move => {
        const move = this.#decideFailed(claimed, addition, failed, transaction !== undefined);
        moves.set(index, move);
        return move;
      };
      return { ...addition, fail };
    });
    const added = await this.#store(additions, transaction);
    for (const [index, move] of moves) {
      if (transaction || added[index]?.duplicate) continue;
      this.#runtime.events.announce(move);
      this.#dispatcher.expectMoved([move]);
    }
    return added;
  }

  #decideFailed(
    claimed: JobState,
    { payloads, extras }: Addition,
    failed: Failed,
    inCallersTransaction: boolean,
  ): Move {
    const { store, failures, random } = this.#runtime;
    const { thrown, step, permanent, retryAfterMs } = readReportedError(failed.error);
    const shared = failures.read(claimed.queue, permanent ? 'permanent' : 'delivery_failed', thrown, step);
    // Equal failures share one database row, which workers update. The copy gets its own row, so that the caller's
    // transaction does not lock the shared one.
    const failure = inCallersTransaction ? { ...shared } : shared;
    const at = Math.min(failed.at ?? Infinity, store.now());
    const timing = { startedAt: at, endedAt: at, notes: null };
    const result = { kind: 'failed', timing, failure, retryAfterMs } as const;
    const { definition } = failed;
    return decideOutcome(claimed, { claimed, payload: payloads[0] as string, extras, result, definition }, random);
  }

  #groupCommit(inOrder = false): GroupCommit<Call> {
    const commits: GroupCommit<Call> = new GroupCommit({
      commit: (calls) => this.#commit(calls),
      fail: (calls, error) => {
        if (error instanceof LockTimeout && commits !== this.#commits) return this.#keyWaiters.check(calls, error);
        // If the database is unavailable, the waiting calls are rejected too. They would fail in the same way, and
        // would use more and more memory until then.
        const rejected = hasCode(error, 'unavailable') ? [...calls, ...commits.takeWaiting()] : calls;
        for (const { reject } of rejected) reject(error);
      },
      weightOf: bytesOf,
      maxWeight: BATCH_BYTES,
      inOrder,
    });
    return commits;
  }

  async #commit(calls: readonly Call[]): Promise<void> {
    const additions: Addition[] = [];
    for (const call of calls) for (const addition of call.additions) additions.push(addition);
    const soonest = new Map<string, number>();
    const now = this.#runtime.store.now();
    for (const addition of additions)
      soonest.set(addition.queue, Math.min(waitOf(addition, now), soonest.get(addition.queue) ?? Infinity));
    // An idle worker's claim shares the transaction, unless a locked key may roll that back.
    const claimAlong = (): void => {
      if (additions.some(hasKey)) return;
      for (const [queue, delayMs] of soonest) if (delayMs === 0) this.#dispatcher.wakeIfIdle(queue);
    };
    const added = await addJobs(this.#runtime.store, additions, { begin: claimAlong });
    for (const [queue, delayMs] of soonest) this.#dispatcher.expect(queue, delayMs);
    if (additions.some(hasOrderKey)) this.#dispatcher.order.admitSoon();
    let start = 0;
    for (const call of calls) {
      call.resolve(added.slice(start, start + call.additions.length));
      start += call.additions.length;
    }
  }
}

function hasFailed({ failed }: Prepared): boolean {
  return failed !== undefined;
}

function replaces({ additions }: Call): boolean {
  return additions[0]?.replaces !== undefined;
}

function waitOf(addition: Addition, now: number): number {
  return dueAtOf(addition, now) - now;
}

function hasKey({ key }: Addition): boolean {
  return key !== null;
}

function hasOrderKey({ placements }: Addition): boolean {
  return placements?.some(({ orderKey }) => orderKey !== null) ?? false;
}

function bytesOf({ additions }: Call): number {
  let bytes = 0;
  for (const { payloads, extras } of additions)
    for (const payload of payloads) bytes += payload.length + (extras?.length ?? 0) + ROW_BYTES;
  return bytes;
}
