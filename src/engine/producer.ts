import { type AddSettings, type ReportedError, readReportedError } from '../core/add-options.ts';
import { decideOutcome } from '../core/decide-outcome.ts';
import type { Move } from '../core/job-state.ts';
import { applySchema, applySchemaNow, checkSize } from '../core/payload.ts';
import { hasCode } from '../core/reprise-error.ts';
import { type Added, type Addition, addJobs, addJobsNow } from '../store/queries/add-jobs.ts';
import type { Activity } from './activity.ts';
import { type AddResult, encodeAll, labelOf, toAdditions, toResults } from './additions.ts';
import type { Dispatcher } from './dispatcher.ts';
import { GroupCommit } from './group-commit.ts';
import type { Runtime } from './runtime.ts';

interface Call {
  readonly additions: readonly Addition[];
  readonly bytes: number;
  readonly resolve: (added: Added[]) => void;
  readonly reject: (error: unknown) => void;
}

const BATCH_BYTES = 4 * 1024 * 1024;
const ROW_BYTES = 400;

/** Checks payloads and stores them. Calls that arrive together share a transaction, and each is all or nothing. */
export class Producer {
  readonly #runtime: Runtime;
  readonly #dispatcher: Dispatcher;
  readonly #calls: Activity;
  readonly #commits = this.#groupCommit();
  /** Apart, as a key that a caller's open transaction has taken makes its whole batch wait. */
  readonly #keyedCommits = this.#groupCommit();

  constructor(runtime: Runtime, dispatcher: Dispatcher, calls: Activity) {
    this.#runtime = runtime;
    this.#dispatcher = dispatcher;
    this.#calls = calls;
  }

  /** `keys` has one key for each payload. With `failed`, the one payload enters as an attempt that has failed. */
  async add(
    queue: string,
    values: readonly unknown[],
    settings: AddSettings,
    { keys, failed }: { keys?: readonly (string | undefined)[]; failed?: { error: ReportedError } },
  ): Promise<AddResult[]> {
    // Before any wait, so that a caller who changes the value afterwards does not change the job.
    const payloads = encodeAll(values);
    this.#calls.begin();
    try {
      const { store, queues, failures, random, events } = this.#runtime;
      const { transaction } = settings;
      // A store that cannot join says so now: on SQLite, the next step would wait for the caller's own lock.
      if (transaction) await store.writeInside(transaction, []);
      const definition = await queues.definitionOf(queue);
      const { schema } = queues.settingsOf(queue);
      let bytes = 0;
      for (let index = 0; index < payloads.length; index++) {
        const payload = payloads[index] as string;
        bytes += payload.length + ROW_BYTES;
        checkSize(payload, definition.maxPayloadBytes, labelOf(values, index));
        // Work that has failed is kept whatever its shape, which may be why it failed.
        if (schema && !failed) await applySchema(schema, payload, labelOf(values, index));
      }

      let failedMove: Move | undefined;
      const fail: Addition['fail'] =
        failed &&
        ((claimed) => {
          const { thrown, step, permanent, retryAfterMs } = readReportedError(failed.error);
          const shared = failures.read(queue, permanent ? 'permanent' : 'delivery_failed', thrown, step);
          // Workers update a shared failure's row, so the caller's transaction must not hold its lock.
          const failure = transaction ? { ...shared } : shared;
          const timing = { startedAt: store.now(), endedAt: store.now(), notes: null };
          const result = { kind: 'failed', timing, failure, retryAfterMs } as const;
          failedMove = decideOutcome(claimed, { claimed, payload: payloads[0] as string, result, definition }, random);
          return failedMove;
        });
      const additions = toAdditions(queue, payloads, settings, keys, failed && { fail, error: failed.error });
      if (transaction) return toResults(additions, await addJobs(store, additions, transaction));
      const commits = additions.some(({ key }) => key) ? this.#keyedCommits : this.#commits;
      const added = await new Promise<Added[]>((resolve, reject) =>
        commits.submit({ additions, bytes, resolve, reject }),
      );
      if (failedMove && !added[0]?.duplicate) {
        events.announce(failedMove);
        this.#dispatcher.expectMoved([failedMove]);
      }
      return toResults(additions, added);
    } finally {
      this.#calls.end();
    }
  }

  /** Adds one job on the caller's own SQLite connection, inside their transaction. */
  addNow(queue: string, value: unknown, settings: AddSettings): AddResult {
    const { store, queues, events } = this.#runtime;
    const [payload] = encodeAll([value]) as [string];
    checkSize(payload, queues.lastKnownDefinitionOf(queue).maxPayloadBytes, 'payload');
    const { schema } = queues.settingsOf(queue);
    if (schema) applySchemaNow(schema, payload, 'payload');
    const additions = toAdditions(queue, [payload], settings, settings.key === undefined ? undefined : [settings.key]);
    const [result] = toResults(additions, addJobsNow(store, additions, settings.transaction));
    // This goes on only after the caller's synchronous transaction has ended.
    this.#calls
      .during(() => queues.definitionOf(queue))
      .then(() => this.#dispatcher.expect(queue, settings.delay ?? 0), events.report);
    return result as AddResult;
  }

  #groupCommit(): GroupCommit<Call> {
    const commits: GroupCommit<Call> = new GroupCommit({
      commit: (calls) => this.#commit(calls),
      fail: (calls, error) => {
        // While the database is away, those behind would only wait their turn to fail, and fill memory.
        const doomed = hasCode(error, 'unavailable') ? [...calls, ...commits.takeWaiting()] : calls;
        for (const { reject } of doomed) reject(error);
      },
      weightOf: ({ bytes }) => bytes,
      maxWeight: BATCH_BYTES,
    });
    return commits;
  }

  async #commit(calls: readonly Call[]): Promise<void> {
    const additions = calls.flatMap((call) => call.additions);
    const added = await addJobs(this.#runtime.store, additions);
    let last: Addition | undefined;
    for (const addition of additions) {
      if (last?.queue !== addition.queue || last.delayMs > addition.delayMs)
        this.#dispatcher.expect(addition.queue, addition.delayMs);
      last = addition;
    }
    let start = 0;
    for (const call of calls) {
      call.resolve(added.slice(start, start + call.additions.length));
      start += call.additions.length;
    }
  }
}
