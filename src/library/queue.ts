import { z } from 'zod';
import { batchSizeSchema } from '../core/destinations/destination.ts';
import { type Duration, duration, durationWithin } from '../core/duration.ts';
import {
  type AddFailedOptions,
  type AddManyOptions,
  type AddOptions,
  addFailedOptionsSchema,
  addManyOptionsSchema,
  addOptionsSchema,
  keySchema,
} from '../core/jobs/add-options.ts';
import type { BatchHandler, Handler, Job } from '../core/jobs/job.ts';
import type { JobChange } from '../core/jobs/job-change.ts';
import type { JobDetail, JobSummary } from '../core/jobs/job-view.ts';
import type { JsonOf } from '../core/jobs/json-of.ts';
import type { RawJson } from '../core/jobs/payload.ts';
import { placementValueSchema } from '../core/jobs/placement.ts';
import { nameSchema } from '../core/name.ts';
import { overlay } from '../core/overlay.ts';
import type { DeletedQueue } from '../core/queues/deleted-queue.ts';
import { type QueueSettings, type WorkOptions, workOptionsShape } from '../core/queues/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { strict, validate } from '../core/validate.ts';
import type { Dlq } from '../dlq/dlq.ts';
import { findJob } from '../dlq/search.ts';
import type { Engine } from '../engine/engine.ts';
import type { AddResult } from '../engine/jobs/additions.ts';
import { Batcher } from '../engine/jobs/batcher.ts';
import type { Task } from '../engine/jobs/run.ts';
import { WaitingJobs } from '../queues/waiting-jobs.ts';
import { AUTHORITY } from '../store/queries/queues/queues.ts';
import { Worker } from './worker.ts';

const workOptionsSchema = strict(workOptionsShape(duration));
const batchOptionsSchema = strict({ ...workOptionsShape(duration), size: batchSizeSchema.default(100) });
const resultOptionsSchema = strict({
  timeout: durationWithin(duration, '0ms', '24d').optional(),
  signal: z.instanceof(AbortSignal).optional(),
});
const byKeySchema = strict({ key: keySchema });
const keysSchema = keySchema.optional().array();
const placementsSchema = placementValueSchema.optional().array();

const BATCHES_AT_ONCE = 2;

/**
 * One queue. `Payload` is what is added, and `Result` is what a handler returns. `Parsed` is what a handler gets: the
 * payload after its passage through JSON, or the output of the queue's schema. `Given` is the job that holds it.
 */
export class Queue<Payload = unknown, Result = unknown, Parsed = JsonOf<Payload>, Given = Job<Parsed>> {
  readonly name: string;
  readonly #engine: Engine;
  readonly #dlq: Dlq;

  constructor(name: string, engine: Engine, dlq: Dlq) {
    this.name = name;
    this.#engine = engine;
    this.#dlq = dlq;
  }

  /** Adds a job. When this resolves, the job is on disk. */
  async add(payload: Payload | RawJson | Uint8Array, options?: AddOptions): Promise<AddResult> {
    const settings = options === undefined ? {} : validate(addOptionsSchema, options, 'options');
    const keys = settings.key === undefined ? undefined : [settings.key];
    return (await this.#engine.producer.add(this.name, [payload], settings, { keys }))[0] as AddResult;
  }

  /** Adds a job inside your own `better-sqlite3` transaction, on the file that holds Reprise's tables. */
  addSync(payload: Payload | RawJson | Uint8Array, options: AddOptions & { transaction: object }): AddResult {
    return this.#engine.producer.addNow(this.name, payload, validate(addOptionsSchema, options, 'options'));
  }

  /** Adds up to 100,000 jobs, all or none. */
  async addMany(
    payloads: Iterable<Payload | RawJson | Uint8Array>,
    options: AddManyOptions<Payload> = {},
  ): Promise<AddResult[]> {
    if (typeof payloads !== 'object' || !(Symbol.iterator in Object(payloads))) {
      throw new RepriseError('invalid_input', 'addMany takes a list of payloads. Use add for one.');
    }
    const settings = validate(addManyOptionsSchema, withoutPlacementFunctions(options), 'options');
    const values = [...payloads];
    const { key, group, orderKey } = options;
    const ofEach = (read: (payload: Payload) => unknown, subject: string): (string | undefined)[] =>
      validate(
        placementsSchema,
        values.map((value) => read(value as Payload) ?? undefined),
        subject,
      );
    if (typeof group === 'function') settings.groups = ofEach(group, 'groups');
    if (typeof orderKey === 'function') settings.orderKeys = ofEach(orderKey, 'order keys');
    const keys =
      key &&
      validate(
        keysSchema,
        values.map((value) => key(value as Payload)),
        'keys',
      );
    return this.#engine.producer.add(this.name, values, settings, { keys });
  }

  /**
   * Adds a job whose first attempt has already failed elsewhere. `error` is what was thrown, or `{ message, code?,
   * step?, permanent? }`.
   */
  async addFailed(
    payload: Payload | RawJson | Uint8Array,
    error: unknown,
    options: AddFailedOptions = {},
  ): Promise<AddResult> {
    const settings = validate(addFailedOptionsSchema, options, 'options');
    const keys = settings.key === undefined ? undefined : [settings.key];
    return (
      await this.#engine.producer.add(this.name, [payload], settings, { keys, failed: { error } })
    )[0] as AddResult;
  }

  /** The job that holds the key, or null. If the key has a running job and a successor, it is the successor. */
  async find(search: { key: string }): Promise<JobDetail | null> {
    const id = await this.#waitingJobs.idOfKey(this.name, validate(byKeySchema, search, 'search').key);
    return id === null ? null : findJob(this.#engine.runtime.store, id);
  }

  /**
   * Discards a queued job, by its id or its key. Returns false if it was discarded already, or no unfinished job holds
   * the key. It throws `wrong_status` if the job has started.
   */
  async cancel(job: string | { key: string }): Promise<boolean> {
    if (typeof job === 'string') return this.#waitingJobs.cancel(validate(nameSchema, job, 'id'), this.name);
    return (await this.#waitingJobs.cancelKey(this.name, validate(byKeySchema, job, 'job').key)) !== null;
  }

  /** Changes when a queued job runs, or its priority. It throws `wrong_status` if the job has started. */
  async update(id: string, change: JobChange): Promise<JobSummary> {
    return this.#waitingJobs.update(validate(nameSchema, id, 'id'), change, this.name);
  }

  /**
   * Waits for a job to succeed in any process, through its retries, and returns its result. It rejects if the job is a
   * dead letter, was discarded or does not exist, or if its result could not be kept.
   */
  async result(
    id: string,
    options: { timeout?: Duration | undefined; signal?: AbortSignal | undefined } = {},
  ): Promise<JsonOf<Result>> {
    const limits = validate(resultOptionsSchema, options, 'options');
    return this.#engine.results.wait(this.name, validate(nameSchema, id, 'id'), limits) as Promise<JsonOf<Result>>;
  }

  /** Runs the queue's jobs in this process, until the worker is stopped or the instance is closed. */
  work(handler: Handler<Parsed, Result, Given>, options: WorkOptions = {}): Worker {
    return this.#serve(handler, validate(workOptionsSchema, options, 'work options'), { handler: handler as Handler });
  }

  /** Like `work`, but one call runs up to `size` (100) of the jobs that are due. It never waits to fill a batch. */
  workBatch(
    handler: BatchHandler<Parsed, Result, Given>,
    options: WorkOptions & { size?: number | undefined } = {},
  ): Worker {
    const { store, queues } = this.#engine.runtime;
    const { size, ...settings } = validate(batchOptionsSchema, options, 'work options');
    settings.concurrency ??= queues.settingsOf(this.name).concurrency ?? BATCHES_AT_ONCE;
    const batcher = new Batcher(handler as BatchHandler, size, () => store.now());
    return this.#serve(handler, settings, { handler: batcher.join, batcher });
  }

  /** Stops every process from starting this queue's jobs. Running ones finish, and adding still works. */
  async pause(): Promise<void> {
    await this.#dlq.pauseQueue(this.name);
  }

  /** Deletes the queue and its finished jobs. It is refused while there are unfinished jobs, dead letters or a schedule. */
  delete(): Promise<DeletedQueue> {
    return this.#dlq.deleteQueue(this.name);
  }

  /** Undoes a pause. */
  async resume(): Promise<void> {
    await this.#dlq.resumeQueue(this.name);
  }

  get #waitingJobs(): WaitingJobs {
    return new WaitingJobs({ engine: this.#engine });
  }

  #serve(given: unknown, options: WorkOptions<number>, way: Pick<Task, 'handler' | 'batcher'>): Worker {
    const { name } = this;
    const { runtime } = this.#engine;
    if (typeof given !== 'function') throw new RepriseError('invalid_input', 'A handler must be a function.');
    if (this.#engine.hasWorker(name)) {
      throw new RepriseError(
        'invalid_input',
        `The queue "${name}" already has a handler or a destination in this instance. To replace a handler, stop its worker first.`,
      );
    }
    if (runtime.queues.settingsOf(name).pull) {
      throw new RepriseError(
        'invalid_input',
        `The queue "${name}" is for pull workers, so it cannot have a handler. Remove the option pull to work it here.`,
      );
    }
    const settings = overlay<QueueSettings>(runtime.queues.settingsOf(name), options);
    const definition = runtime.queues.declare(name, settings, AUTHORITY.worker);
    this.#engine.addWorker(name, { runtime, definition, schema: settings.schema, ...way });
    return new Worker(name, this.#engine);
  }
}

/** The options that apply to the whole call. What a function gives is checked for each payload. */
function withoutPlacementFunctions<Payload>(options: AddManyOptions<Payload>): AddManyOptions<Payload> {
  let rest = options;
  for (const name of ['group', 'orderKey'] as const)
    if (typeof options?.[name] === 'function') rest = { ...rest, [name]: undefined };
  return rest;
}
