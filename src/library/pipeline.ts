import { encodePayload, RawJson } from '../core/jobs/payload.ts';
import { LIMITS } from '../core/limits.ts';
import type { EventType } from '../core/pipelines/pipeline-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { SendResult } from '../pipelines/fan-out.ts';
import type { Intake } from '../pipelines/intake.ts';

/** An event in Segment's format. It needs a `userId` or an `anonymousId`; ids may also be in snake_case. */
export interface PipelineEvent {
  type: EventType;
  /** The name of a `track` event. */
  event?: string | undefined;
  userId?: string | number | undefined;
  anonymousId?: string | number | undefined;
  /** Events with the same message id go to each destination only once in 24 hours. Default: a random id. */
  messageId?: string | undefined;
  /** Default: now. */
  timestamp?: string | Date | undefined;
  properties?: object | undefined;
  traits?: object | undefined;
  context?: object | undefined;
  /** Turns destinations on or off by queue name. The key `All` applies to the destinations that are not named. */
  integrations?: Record<string, boolean | object> | undefined;
  [field: string]: unknown;
}

/** One pipeline, for sending events from code. They are treated exactly as those that arrive over HTTP. */
export class Pipeline {
  readonly name: string;
  readonly #intake: Intake;

  constructor(intake: Intake) {
    this.name = intake.name;
    this.#intake = intake;
  }

  /** Adds a job for each destination that takes the event. When this resolves, they are on disk. */
  async send(event: PipelineEvent | RawJson): Promise<SendResult> {
    return (await this.#intake.take([textOf(event, 'event')]))[0] as SendResult;
  }

  /** Sends up to 20,000 events in one transaction. */
  async sendMany(events: Iterable<PipelineEvent | RawJson>): Promise<SendResult[]> {
    if (typeof events !== 'object' || !(Symbol.iterator in Object(events)))
      throw new RepriseError('invalid_input', 'sendMany takes a list of events. Use send for one.');
    return this.#intake.take(Array.from(events, (event, index) => textOf(event, `event at index ${index}`)));
  }
}

function textOf(event: unknown, subject: string): string {
  return event instanceof RawJson ? event.text : encodePayload(event, LIMITS.largestPayloadBytes, subject);
}
