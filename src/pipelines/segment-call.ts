import { parsePayload } from '../core/jobs/payload.ts';
import { LIMITS } from '../core/limits.ts';
import type { EventType } from '../core/pipelines/pipeline-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { type Member, memberValue, readString, splitList, splitObject } from '../core/text/split-json.ts';
import { type Envelope, SHARED_FIELDS, type Shared, WRITE_KEY_FIELDS } from './read-event.ts';

const MOST_FIELDS = 10_000;

/** The body of a request in Segment's format. Nothing in it is parsed until its sender is known. */
export class SegmentCall {
  readonly #text: string;
  readonly #members: readonly Member[] | null;

  constructor(body: string) {
    this.#text = body.trim();
    this.#members = splitObject(this.#text, MOST_FIELDS);
  }

  /** Whether it is a JSON object, as far as its outermost level goes. */
  get isObject(): boolean {
    return this.#members !== null;
  }

  get writeKey(): string | undefined {
    return WRITE_KEY_FIELDS.map((name) => readString(memberValue(this.#members ?? [], name) ?? '')).find(Boolean);
  }

  /** The text of each event, and what the call says about them all. */
  read(kind: EventType | 'batch'): { events: string[]; envelope: Envelope } {
    if (kind !== 'batch' && this.#text !== '') return { events: [this.#text], envelope: { type: kind } };
    if (!this.#members) throw notAnObject();
    const events = splitList(memberValue(this.#members, 'batch') ?? '', LIMITS.eventsPerCall);
    if (!events) throw new RepriseError('invalid_input', 'The request body needs a list of events under "batch".');
    const shared = SHARED_FIELDS.flatMap((name) =>
      readShared(name, memberValue(this.#members ?? [], name), events.length),
    );
    return { events, envelope: { shared, sentAt: readString(memberValue(this.#members, 'sentAt') ?? '') } };
  }
}

export function notAnObject(): RepriseError {
  return new RepriseError('invalid_json', 'The request body is not a JSON object, or it is cut short.');
}

function readShared(name: Shared['name'], text: string | undefined, copies: number): Shared[] {
  // Some languages write an empty object as null or [].
  if (!text?.startsWith('{')) return [];
  if (text.length * copies > LIMITS.eventCallBytes) {
    const limit = `would come to more than ${LIMITS.eventCallBytes} bytes`;
    throw new RepriseError('too_large', `Copied into each event, the batch's ${name} ${limit}. Send smaller batches.`);
  }
  parsePayload(text, LIMITS.defaultPayloadBytes, `${name} of the batch`);
  const members = splitObject(text) ?? [];
  return members.length === 0 ? [] : [{ name, text, members }];
}
