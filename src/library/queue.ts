import { batchSizeSchema } from '../core/destinations/destination.ts';
import { duration } from '../core/duration.ts';
import {
  type AddManyOptions,
  type AddOptions,
  addFailedOptionsSchema,
  addManyOptionsSchema,
  addOptionsSchema,
  keySchema,
} from '../core/jobs/add-options.ts';
import type { BatchHandler, Handler } from '../core/jobs/job.ts';
import type { RawJson } from '../core/jobs/payload.ts';
import { overlay } from '../core/overlay.ts';
import { type QueueSettings, type WorkOptions, workOptionsShape } from '../core/queues/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { strict, validate } from '../core/validate.ts';
import type { Dlq } from '../dlq/dlq.ts';
import type { Engine } from '../engine/engine.ts';
import type { AddResult } from '../engine/jobs/additions.ts';
import { Batcher } from '../engine/jobs/batcher.ts';
import type { Task } from '../engine/jobs/run.ts';
import { AUTHORITY } from '../store/queries/queues/queues.ts';

const workOptionsSchema = strict(workOptionsShape(duration));
const batchOptionsSchema = strict({ ...workOptionsShape(duration), size: batchSizeSchema.default(100) });
const keysSchema = keySchema.optional().array();

const BATCHES_AT_ONCE = 2;

/** One queue. `Input` is what is added, and `Output` what a handler gets, which differ only if the schema transforms. */
export class Queue<Input = unknown, Output = Input> {
  readonly name: string;
  readonly #engine: Engine;
  readonly #dlq: Dlq;

  constructor(name: string, engine: Engine, dlq: Dlq) {
    this.name = name;
    this.#engine = engine;
    this.#dlq = dlq;
  }

  /** Adds a job. When this resolves, the job is on disk. */
  async add(payload: Input | RawJson, options?: AddOptions): Promise<AddResult> {
    const settings = options === undefined ? {} : validate(addOptionsSchema, options, 'options');
    const keys = settings.key === undefined ? undefined : [settings.key];
    return (await this.#engine.producer.add(this.name, [payload], settings, { keys }))[0] as AddResult;
  }

  /** Adds a job inside your own `better-sqlite3` transaction, on the file that holds Reprise's tables. */
  addSync(payload: Input | RawJson, options: AddOptions & { transaction: object }): AddResult {
    return this.#engine.producer.addNow(this.name, payload, validate(addOptionsSchema, options, 'options'));
  }

  /** Adds up to 100,000 jobs, all or none. */
  async addMany(payloads: Iterable<Input | RawJson>, options: AddManyOptions<Input> = {}): Promise<AddResult[]> {
    if (typeof payloads !== 'object' || !(Symbol.iterator in Object(payloads))) {
      throw new RepriseError('invalid_input', 'addMany takes a list of payloads. Use add for one.');
    }
    const settings = validate(addManyOptionsSchema, options, 'options');
    const values = [...payloads];
    const { key } = options;
    const keys =
      key &&
      validate(
        keysSchema,
        values.map((value) => key(value as Input)),
        'keys',
      );
    return this.#engine.producer.add(this.name, values, settings, { keys });
  }

  /**
   * Adds a job whose first attempt has already failed elsewhere. `error` is what was thrown, or `{ message, code?,
   * step?, permanent? }`.
   */
  async addFailed(
    payload: Input | RawJson,
    error: unknown,
    options: Omit<AddOptions, 'delay'> = {},
  ): Promise<AddResult> {
    const settings = validate(addFailedOptionsSchema, options, 'options');
    const keys = settings.key === undefined ? undefined : [settings.key];
    return (
      await this.#engine.producer.add(this.name, [payload], settings, { keys, failed: { error } })
    )[0] as AddResult;
  }

  /** Runs the queue's jobs in this process, until the instance is closed. */
  work(handler: Handler<Output>, options: WorkOptions = {}): void {
    this.#serve(handler, validate(workOptionsSchema, options, 'work options'), { handler: handler as Handler });
  }

  /** Like `work`, but one call runs up to `size` (100) of the jobs that are due. It never waits to fill a batch. */
  workBatch(handler: BatchHandler<Output>, options: WorkOptions & { size?: number | undefined } = {}): void {
    const { store, queues } = this.#engine.runtime;
    const { size, ...settings } = validate(batchOptionsSchema, options, 'work options');
    settings.concurrency ??= queues.settingsOf(this.name).concurrency ?? BATCHES_AT_ONCE;
    const batcher = new Batcher(handler as BatchHandler, size, () => store.now());
    this.#serve(handler, settings, { handler: batcher.join, batcher });
  }

  /** Stops every process from starting this queue's jobs. Running ones finish, and adding still works. */
  async pause(): Promise<void> {
    await this.#dlq.pauseQueue(this.name);
  }

  /** Undoes a pause. */
  async resume(): Promise<void> {
    await this.#dlq.resumeQueue(this.name);
  }

  #serve(given: unknown, options: WorkOptions<number>, way: Pick<Task, 'handler' | 'batcher'>): void {
    const { name } = this;
    const { runtime } = this.#engine;
    if (typeof given !== 'function') throw new RepriseError('invalid_input', 'A handler must be a function.');
    if (this.#engine.hasWorker(name)) {
      throw new RepriseError(
        'invalid_input',
        `The queue "${name}" already has a handler or a destination in this instance.`,
      );
    }
    const settings = overlay<QueueSettings>(runtime.queues.settingsOf(name), options);
    const definition = runtime.queues.declare(name, settings, AUTHORITY.worker);
    this.#engine.addWorker(name, { runtime, definition, schema: settings.schema, ...way });
  }
}
