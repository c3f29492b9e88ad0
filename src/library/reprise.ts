import { TokenVerifier } from '../access/token-verifier.ts';
import { Tokens } from '../access/tokens.ts';
import { Users } from '../access/users.ts';
import type { Destination } from '../core/destination.ts';
import { type Duration, duration } from '../core/duration.ts';
import { nameSchema } from '../core/name.ts';
import { ownQueueOf, type PipelineOptions } from '../core/pipeline-options.ts';
import { type QueueOptions, queueOptionsSchema } from '../core/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { strict, suggest, validate } from '../core/validate.ts';
import type { JobDetail } from '../core/views.ts';
import type { Platform } from '../destinations/platform.ts';
import { withDestination } from '../destinations/with-destination.ts';
import { Dlq } from '../dlq/dlq.ts';
import { findJob } from '../dlq/search.ts';
import type { Engine } from '../engine/engine.ts';
import { EVENT_NAMES, type RepriseEvents } from '../engine/events.ts';
import { tick } from '../engine/tick.ts';
import { PipelineRegistry } from '../pipelines/pipeline-registry.ts';
import { AUTHORITY } from '../store/queries/queues.ts';
import { Pipeline } from './pipeline.ts';
import { Queue } from './queue.ts';

const queueOptions = queueOptionsSchema(duration);
const tickOptions = strict({ budget: duration.default(25_000) });
const closeOptions = strict({ grace: duration.default(25_000) });

const READY_WITHIN_MS = 2000;

/** Reaches the inside of an instance. It is for Reprise's own edges, and is not exported from the package. */
export const INSIDE: unique symbol = Symbol('inside');

/** One connection to a Reprise database, with the workers of this process. */
export class Reprise {
  /** Search, and every operator action. */
  readonly dlq: Dlq;
  /** The people who sign in. */
  readonly users: Users;
  /** The tokens that programs call the HTTP API with. */
  readonly tokens: Tokens;
  readonly [INSIDE]: {
    readonly engine: Engine;
    readonly tokenVerifier: TokenVerifier;
    readonly pipelines: PipelineRegistry;
  };
  readonly #engine: Engine;
  readonly #platform: Platform;
  readonly #delivers: boolean;
  readonly #destinations: Destination[] = [];
  readonly #queueNames = new Set<string>();
  #ticking: Promise<{ attempts: number }> | null = null;
  #closing: Promise<void> | null = null;

  /** Without `delivers`, destinations are declared and left to other processes. */
  constructor(engine: Engine, platform: Platform, delivers = true) {
    this.#engine = engine;
    this.#platform = platform;
    this.#delivers = delivers;
    this.dlq = new Dlq(engine, 'library');
    this[INSIDE] = {
      engine,
      tokenVerifier: new TokenVerifier(engine.runtime),
      pipelines: new PipelineRegistry(engine),
    };
    this.users = new Users(engine, 'library');
    this.tokens = new Tokens(engine, this[INSIDE].tokenVerifier, 'library');
  }

  /** Declares a queue, or without options refers to one. A queue with a destination starts delivering at once. */
  queue<Input = unknown, Output = Input>(name: string, options?: QueueOptions<Input, Output>): Queue<Input, Output> {
    const { queues, redactor } = this.#engine.runtime;
    const queue = new Queue<Input, Output>(validate(nameSchema, name, 'queue name'), this.#engine, this.dlq);
    this.#queueNames.add(name);
    if (options === undefined) {
      queues.declare(name, {}, AUTHORITY.mentioned);
      return queue;
    }
    const given = validate(queueOptions, options, `options for the queue "${name}"`);
    if (this.#engine.hasWorker(name)) {
      throw new RepriseError(
        'invalid_input',
        `The queue "${name}" is already being worked. To refer to it, give no options.`,
      );
    }
    const settings = withDestination(given, this.#platform, redactor);
    queues.declare(name, settings, AUTHORITY.configured);
    const { destination } = settings;
    redactor.add(destination?.secrets ?? []);
    if (destination && this.#delivers) {
      this.#destinations.push(destination);
      if ('deliver' in destination) queue.work(destination.deliver.bind(destination));
      else queue.workBatch(destination.deliverBatch.bind(destination), { size: destination.batchSize });
    }
    return queue;
  }

  /** Declares a pipeline, which fans events out to queues that have been declared. */
  pipeline(name: string, options: PipelineOptions): Pipeline {
    const intake = this[INSIDE].pipelines.declare(name, options, [...this.#queueNames]);
    this.queue(ownQueueOf(name), intake.queueOptions);
    return new Pipeline(intake);
  }

  /** One job in any status, with its payload and history; null if there is none. */
  async job(id: string): Promise<JobDetail | null> {
    return findJob(this.#engine.runtime.store, validate(nameSchema, id, 'id'));
  }

  /** Listens for an event. Returns a function that stops listening. */
  on<Name extends keyof RepriseEvents>(name: Name, listener: (event: RepriseEvents[Name]) => unknown): () => void {
    if (!EVENT_NAMES.includes(name))
      throw new RepriseError('invalid_input', `There is no event "${name}". ${suggest(name, EVENT_NAMES)}`);
    if (typeof listener !== 'function')
      throw new RepriseError('invalid_input', `The listener for "${name}" must be a function.`);
    return this.#engine.runtime.events.on(name, listener);
  }

  /**
   * Does one round of everything due, within `budget` (25s), for cron and serverless hosts. Jobs start during the
   * first three quarters of it; with `background: false`, any still running at its end are aborted and released.
   */
  async tick(options: { budget?: Duration } = {}): Promise<{ attempts: number }> {
    const { budget } = validate(tickOptions, options, 'tick options');
    this.#ticking ??= tick(this.#engine, budget).finally(() => {
      this.#ticking = null;
    });
    return this.#ticking;
  }

  /** Whether the database answers within two seconds, and this process's background work is going well. */
  async isReady(): Promise<boolean> {
    if (!this.#engine.healthy) return false;
    return new Promise((resolve) => {
      const deadline = setTimeout(resolve, READY_WITHIN_MS, false);
      this.#engine.runtime.store
        .ping()
        .then(
          () => resolve(true),
          () => resolve(false),
        )
        .finally(() => clearTimeout(deadline));
    });
  }

  /** Gives running jobs `grace` (25s) to finish, releases the rest with no attempt used, and closes the database. */
  async close(options: { grace?: Duration } = {}): Promise<void> {
    const { grace } = validate(closeOptions, options, 'close options');
    this.#closing ??= this.#engine.stop(grace).then(async () => {
      await Promise.all(this.#destinations.map((destination) => destination.close?.()));
    });
    return this.#closing;
  }
}
