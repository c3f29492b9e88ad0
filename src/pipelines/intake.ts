import { randomUUID } from 'node:crypto';
import type { Destination } from '../core/destinations/destination.ts';
import { PermanentError } from '../core/jobs/handler-signals.ts';
import type { Job } from '../core/jobs/job.ts';
import { LIMITS } from '../core/limits.ts';
import type { PipelineSettings } from '../core/pipelines/pipeline-options.ts';
import type { QueueOptions } from '../core/queues/queue-options.ts';
import { hasCode, RepriseError } from '../core/reprise-error.ts';
import type { Engine } from '../engine/engine.ts';
import { fanOut, type SendResult } from './fan-out.ts';
import { type Envelope, readEvent, readEvents } from './read-event.ts';

/**
 * The largest event that D1 can always store, even after escaping. D1 refuses a whole transaction if one row is over 2
 * MB.
 */
const SMALL_ROW_BYTES = 960_000;

/** Takes one pipeline's events in: from senders, and from its own queue when a dead letter there is replayed. */
export class Intake {
  readonly name: string;
  readonly settings: PipelineSettings;
  readonly #engine: Engine;

  constructor(engine: Engine, name: string, settings: PipelineSettings) {
    this.#engine = engine;
    this.name = name;
    this.settings = settings;
  }

  /** The options of the pipeline's own queue. */
  get queueOptions(): QueueOptions {
    const destination: Destination = { kind: 'pipeline', deliver: (job) => this.#takeAgain(job) };
    return { destination, breaker: false, maxPayloadBytes: LIMITS.largestPayloadBytes };
  }

  /** Stores the events, each given as text, all or none. One that is bad is stored as a dead letter. */
  async take(texts: readonly string[], envelope: Envelope = {}): Promise<SendResult[]> {
    if (texts.length > LIMITS.eventsPerCall)
      throw new RepriseError('too_large', `One call takes at most ${LIMITS.eventsPerCall} events.`);
    const { runtime, calls } = this.#engine;
    const timestamp = new Date(runtime.store.now()).toISOString();
    const store = (maxBytes: number): Promise<SendResult[]> => {
      const { writeKey: writeKeys = [], destinations } = this.settings;
      const events = readEvents(texts, { ...envelope, writeKeys, maxBytes, timestamp, newMessageId: randomUUID });
      return fanOut(this.#engine, this.name, destinations, events);
    };
    return calls.during(() =>
      store(LIMITS.largestPayloadBytes).catch((error) => {
        if (!hasCode(error, 'too_large') && !String(error).includes('SQLITE_TOOBIG')) throw error;
        return store(SMALL_ROW_BYTES);
      }),
    );
  }

  async #takeAgain({ payloadText, createdAt, deliveryId }: Job): Promise<unknown> {
    // A generated message id is the job's delivery id, which is the same on every attempt. So a repeated attempt adds
    // no duplicate jobs.
    const event = readEvent(payloadText, {
      writeKeys: this.settings.writeKey ?? [],
      maxBytes: LIMITS.largestPayloadBytes,
      timestamp: createdAt.toISOString(),
      newMessageId: () => deliveryId,
    });
    if (event.flaw) throw new PermanentError(event.flaw.message, { code: event.flaw.code });
    const [result] = await fanOut(this.#engine, this.name, this.settings.destinations, [event]);
    return result;
  }
}
