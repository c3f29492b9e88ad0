import { TokenVerifier } from '../access/token-verifier.ts';
import { Tokens } from '../access/tokens.ts';
import { Users } from '../access/users.ts';
import { type Duration, duration } from '../core/duration.ts';
import type { Middleware, ResumingJob } from '../core/jobs/job.ts';
import type { JobDetail } from '../core/jobs/job-view.ts';
import type { JsonOf } from '../core/jobs/json-of.ts';
import { nameSchema, queueNameSchema } from '../core/name.ts';
import { type ChannelOptions, channelNameSchema, channelOptionsSchema } from '../core/notifications/channel-options.ts';
import { ownQueueOf, type PipelineOptions } from '../core/pipelines/pipeline-options.ts';
import { type QueueOptions, queueOptionsSchema } from '../core/queues/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { type ScheduleOptions, scheduleOptionsSchema } from '../core/schedules/schedule-options.ts';
import type { ScheduleDetail } from '../core/schedules/schedule-view.ts';
import { strict, suggest, validate } from '../core/validate.ts';
import type { Platform } from '../destinations/platform.ts';
import { Dlq } from '../dlq/dlq.ts';
import { findJob } from '../dlq/search.ts';
import type { Engine } from '../engine/engine.ts';
import { EVENT_NAMES, type RepriseEvents } from '../engine/events.ts';
import { tick } from '../engine/tick.ts';
import { Notifications } from '../notifications/notifications.ts';
import { PipelineRegistry } from '../pipelines/pipeline-registry.ts';
import { declareSchedule, undeclareSchedule } from '../schedules/define-schedule.ts';
import { Schedules } from '../schedules/schedules.ts';
import { AUTHORITY } from '../store/queries/queues/queues.ts';
import { Declarations } from './declarations.ts';
import { isReady } from './is-ready.ts';
import { Pipeline } from './pipeline.ts';
import { Queue } from './queue.ts';
import { graceOptionsSchema } from './worker.ts';

const queueOptions = queueOptionsSchema(duration);
const channelOptions = channelOptionsSchema(duration);
const tickOptions = strict({ budget: duration.default(25_000) });

/**
 * The key of an instance's internal objects. Reprise's own HTTP API, server and CLI use it. The package does not export
 * it.
 */
export const INSIDE: unique symbol = Symbol('inside');

/** One connection to a Reprise database, with the workers of this process. */
export class Reprise {
  /** Search, and every operator action. */
  readonly dlq: Dlq;
  /** Every schedule, and the operator's actions on them. */
  readonly schedules: Schedules;
  /** The channels, and what was sent to them. */
  readonly notifications: Notifications;
  /** The people who sign in. */
  readonly users: Users;
  /** The tokens that programs call the HTTP API with. */
  readonly tokens: Tokens;
  readonly [INSIDE]: {
    readonly engine: Engine;
    readonly tokenVerifier: TokenVerifier;
    readonly pipelines: PipelineRegistry;
    readonly declarations: Declarations;
  };
  readonly #engine: Engine;
  readonly #queueNames = new Set<string>();
  #ticking: Promise<{ attempts: number }> | null = null;
  #closing: Promise<void> | null = null;

  /** If `delivers` is false, destinations are declared here, but only other processes deliver to them. */
  constructor(engine: Engine, platform: Platform, delivers = true) {
    this.#engine = engine;
    const parts = { engine, tokenVerifier: new TokenVerifier(engine.runtime) };
    this.dlq = new Dlq(parts);
    this.schedules = new Schedules(parts);
    this.notifications = new Notifications(parts);
    this.users = new Users(parts);
    this.tokens = new Tokens(parts);
    this[INSIDE] = {
      ...parts,
      pipelines: new PipelineRegistry(engine),
      declarations: new Declarations(engine, this.dlq, platform, delivers),
    };
  }

  /** Declares a queue that resumes, and whose handler gets what its schema makes of each payload. */
  queue<Payload = unknown, Result = unknown, Parsed = Payload>(
    name: string,
    options: QueueOptions<Payload, Parsed> & { schema: object; resume: true },
  ): Queue<Payload, Result, Parsed, ResumingJob<Parsed>>;
  /** Declares a queue whose retries and replays skip the steps that are done. */
  queue<Payload = unknown, Result = unknown, Parsed = JsonOf<Payload>>(
    name: string,
    options: QueueOptions<Payload, Parsed> & { resume: true },
  ): Queue<Payload, Result, Parsed, ResumingJob<Parsed>>;
  /** Declares a queue whose handler gets what its schema makes of each payload. */
  queue<Payload = unknown, Result = unknown, Parsed = Payload>(
    name: string,
    options: QueueOptions<Payload, Parsed> & { schema: object },
  ): Queue<Payload, Result, Parsed>;
  /** Declares a queue, or without options refers to one. A queue with a destination starts delivering at once. */
  queue<Payload = unknown, Result = unknown, Parsed = JsonOf<Payload>>(
    name: string,
    options?: QueueOptions<Payload, Parsed>,
  ): Queue<Payload, Result, Parsed>;
  queue(name: string, options?: QueueOptions): Queue {
    validate(queueNameSchema, name, 'queue name');
    this.#queueNames.add(name);
    if (options === undefined) this.#engine.runtime.queues.declare(name, {}, AUTHORITY.mentioned);
    else this[INSIDE].declarations.queue(name, validate(queueOptions, options, `options for the queue "${name}"`));
    return new Queue(name, this.#engine, this.dlq);
  }

  /**
   * Declares a schedule, and keeps this process alive to run it. Any number of processes may declare the same schedule
   * at every start: its status and its next run are kept. The schedule exists until `unschedule` is called.
   */
  async schedule(name: string, options: ScheduleOptions): Promise<ScheduleDetail> {
    validate(nameSchema, name, 'schedule name');
    const terms = validate(scheduleOptionsSchema, options, `options for the schedule "${name}"`);
    await this.#engine.calls.during(() => declareSchedule(this.#engine, name, terms, 'code'));
    return this.schedules.get(name);
  }

  /** Deletes a schedule that code has declared, if it is there. */
  async unschedule(name: string): Promise<void> {
    validate(nameSchema, name, 'schedule name');
    await this.#engine.calls.during(() => undeclareSchedule(this.#engine.runtime, name));
  }

  /**
   * Declares a notification channel. This process then sends the channel's notifications, whichever process created
   * them. The channel exists until `removeChannel` is called.
   */
  channel(name: string, options: ChannelOptions): void {
    validate(channelNameSchema, name, 'channel name');
    this[INSIDE].declarations.channel(
      name,
      validate(channelOptions, options, `options for the channel "${name}"`),
      'code',
    );
  }

  /** Stops making notifications for a channel that code no longer declares. */
  async removeChannel(name: string): Promise<void> {
    validate(channelNameSchema, name, 'channel name');
    const { calls, runtime } = this.#engine;
    await calls.during(() =>
      runtime.store.channels.remove((channel) => channel.name === name && channel.source === 'code'),
    );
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

  /**
   * Wraps every attempt that this instance starts from now on. The first middleware is the outermost. Returns a function
   * that removes it.
   */
  use(middleware: Middleware): () => void {
    if (typeof middleware !== 'function') throw new RepriseError('invalid_input', 'A middleware must be a function.');
    return this.#engine.runtime.middleware.add(middleware);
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
   * first three quarters of it; with `background: false`, any still running at its end are aborted. One that
   * has run for three quarters of the budget has timed out, and any other uses no attempt and goes first next time.
   */
  async tick(options: { budget?: Duration | undefined } = {}): Promise<{ attempts: number }> {
    const { budget } = validate(tickOptions, options, 'tick options');
    this.#ticking ??= tick(this.#engine, budget).finally(() => {
      this.#ticking = null;
    });
    return this.#ticking;
  }

  /** Whether the database answers within two seconds, and this process's background work is going well. */
  isReady(): Promise<boolean> {
    return isReady(this.#engine);
  }

  /** Gives running jobs `grace` (25s) to finish, releases the rest with no attempt used, and closes the database. */
  async close(options: { grace?: Duration | undefined } = {}): Promise<void> {
    const { grace } = validate(graceOptionsSchema, options, 'close options');
    this.#closing ??= this.#engine.stop(grace).then(() => this[INSIDE].declarations.close());
    return this.#closing;
  }
}
