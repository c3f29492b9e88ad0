import type { JobExtras } from '../../core/jobs/job-extras.ts';
import { checkSize, tooLarge } from '../../core/jobs/payload.ts';
import { LIMITS } from '../../core/limits.ts';
import { encodeBody, payloadTextOf, type StoredBody } from '../../core/messages/body.ts';
import { encodeMetadata, type MessageMetadata } from '../../core/messages/message.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import type { QueueSettings } from '../../core/queues/queue-options.ts';
import { RepriseError } from '../../core/reprise-error.ts';

/** What an add call has beyond plain payloads: bodies that were given as bytes, and the metadata of all its jobs. */
export class AddedMessages {
  readonly metadata: string | undefined;
  readonly #bodies: (Body | undefined)[];

  /** Returns undefined for a call that has only plain payloads. */
  static of(values: readonly unknown[], options: MessageMetadata): AddedMessages | undefined {
    const metadata = encodeMetadata(options);
    return metadata === undefined && !values.some(isBytes) ? undefined : new AddedMessages(values, metadata);
  }

  private constructor(values: readonly unknown[], metadata: string | undefined) {
    if (metadata !== undefined) checkSize(metadata, LIMITS.metadataBytes, 'list of headers');
    this.metadata = metadata;
    this.#bodies = values.map((value) => (isBytes(value) ? toBody(value) : undefined));
  }

  bodyAt(index: number): Body | undefined {
    return this.#bodies[index];
  }

  /** The payloads as a schema and a payload path see them. */
  payloadsOf(stored: readonly string[]): string[] {
    return stored.map((payload, index) => payloadTextOf(this.#bodies[index] ?? { payload }));
  }

  extrasAt(index: number, traceparent: string | undefined): string {
    const extras: JobExtras = { traceparent, encoding: this.#bodies[index]?.encoding, message: this.metadata };
    return JSON.stringify(extras);
  }
}

interface Body extends StoredBody {
  readonly bytes: number;
}

/** Throws unless the queue takes this body. The adding process's `own` options count as much as the stored ones. */
export function checkBody(body: Body, definition: QueueDefinition, own: QueueSettings, label: string): void {
  if (definition.body !== 'any' && own.body !== 'any')
    throw new RepriseError('invalid_payload', `The ${label} is bytes, which only a queue with "body: any" takes.`);
  if (body.bytes > definition.maxPayloadBytes) throw tooLarge(label, definition.maxPayloadBytes);
}

function toBody(bytes: Uint8Array): Body {
  if (bytes.byteLength > LIMITS.largestPayloadBytes) throw tooLarge('body', LIMITS.largestPayloadBytes);
  return { ...encodeBody(bytes), bytes: bytes.byteLength };
}

function isBytes(value: unknown): value is Uint8Array {
  return value instanceof Uint8Array;
}
