import { createHash } from 'node:crypto';
import { type AddSettings, type ReportedError, readReportedError } from '../core/add-options.ts';
import { decideOutcome } from '../core/decide-outcome.ts';
import { formatId } from '../core/id.ts';
import { type Move, PRIORITY } from '../core/job-state.ts';
import { LIMITS } from '../core/limits.ts';
import { applySchema, checkSize, encodePayload, RawJson } from '../core/payload.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { type Added, type Addition, addJobs } from '../store/queries/add-jobs.ts';
import type { HeldKey } from '../store/queries/keys.ts';
import type { Activity } from './activity.ts';
import type { Dispatcher } from './dispatcher.ts';
import { GroupCommit } from './group-commit.ts';
import type { Runtime } from './runtime.ts';

/** What adding a job gives back. */
export interface AddResult {
  readonly id: string;
  /** Whether a job with this key was there already. If so, `id` is that job's and nothing was added. */
  readonly duplicate: boolean;
}

interface Call {
  readonly additions: readonly Addition[];
  readonly bytes: number;
  readonly resolve: (added: Added[]) => void;
  readonly reject: (error: unknown) => void;
}

const BATCH_BYTES = 4 * 1024 * 1024;
const ROW_BYTES = 400;
const IDEMPOTENCY_MS = 86_400_000;

/** Checks payloads and stores them. Calls that arrive together share a transaction, and each is all or nothing. */
export class Producer {
  readonly #runtime: Runtime;
  readonly #dispatcher: Dispatcher;
  readonly #calls: Activity;
  readonly #commits = new GroupCommit<Call>({
    commit: (calls) => this.#commit(calls),
    fail: (calls, error) => {
      for (const { reject } of calls) reject(error);
    },
    weightOf: ({ bytes }) => bytes,
    maxWeight: BATCH_BYTES,
  });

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
    if (values.length > LIMITS.jobsPerAdd) {
      throw new RepriseError(
        'too_large',
        `One call adds at most ${LIMITS.jobsPerAdd} jobs, and this has ${values.length}.`,
      );
    }
    // Before any wait, so that a caller who changes the value afterwards does not change the job.
    const payloads = values.map((value, index) =>
      encodePayload(value, LIMITS.largestPayloadBytes, labelOf(values, index)),
    );
    this.#calls.begin();
    try {
      const { store, queues, failures, random, events } = this.#runtime;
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
          const failure = failures.read(queue, permanent ? 'permanent' : 'delivery_failed', thrown, step);
          const timing = { startedAt: store.now(), endedAt: store.now(), notes: null };
          const result = { kind: 'failed', timing, failure, retryAfterMs } as const;
          failedMove = decideOutcome(claimed, { claimed, payload: payloads[0] as string, result, definition }, random);
          return failedMove;
        });
      const additions = toAdditions(queue, payloads, settings, keys, fail);
      const added = await new Promise<Added[]>((resolve, reject) =>
        this.#commits.submit({ additions, bytes, resolve, reject }),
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

function labelOf(values: readonly unknown[], index: number): string {
  const value = values[index];
  if (value instanceof RawJson && value.label) return value.label;
  return values.length === 1 ? 'payload' : `payload at index ${index}`;
}

function toAdditions(
  queue: string,
  payloads: readonly string[],
  settings: AddSettings,
  keys: readonly (string | undefined)[] | undefined,
  fail: Addition['fail'],
): Addition[] {
  const priority = PRIORITY[settings.priority ?? 'normal'];
  const addition = (some: readonly string[], key: HeldKey | null): Addition => ({
    queue,
    payloads: some,
    priority,
    delayMs: settings.delay ?? 0,
    key,
    fail,
  });
  if (keys) {
    return payloads.map((payload, index) => {
      const key = keys[index];
      return addition(
        [payload],
        key === undefined ? null : { name: `key:${key}`, holdMs: settings.keyFor ?? 0, digest: null },
      );
    });
  }
  if (settings.idempotencyKey === undefined || payloads.length === 0) return [addition(payloads, null)];
  const hash = createHash('sha256').update(fail ? 'failure' : 'jobs');
  for (const payload of payloads) hash.update('\0').update(payload);
  const name = `request:${settings.idempotencyKey}`;
  return [addition(payloads, { name, holdMs: settings.keyFor ?? IDEMPOTENCY_MS, digest: hash.digest('base64') })];
}

function toResults(additions: readonly Addition[], added: readonly Added[]): AddResult[] {
  const results: AddResult[] = [];
  for (let index = 0; index < additions.length; index++) {
    const { payloads, key } = additions[index] as Addition;
    const { firstId, duplicate, digest } = added[index] as Added;
    if (key && digest !== key.digest) {
      throw new RepriseError(
        'key_reused',
        'This idempotency key was already used with other content. Nothing was added.',
      );
    }
    for (let offset = 0; offset < payloads.length; offset++)
      results.push({ id: formatId('job', firstId + offset), duplicate });
  }
  return results;
}
