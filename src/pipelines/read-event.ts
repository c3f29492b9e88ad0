import { MASK } from '../core/access/redactor.ts';
import { parsePayload } from '../core/jobs/payload.ts';
import { EVENT_TYPES, type EventType } from '../core/pipelines/pipeline-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { cleanText } from '../core/text/clean-text.ts';
import { joinObject, type Member, memberValue, splitObject, withMember } from '../core/text/split-json.ts';
import { eventTime } from './event-time.ts';

export const WRITE_KEY_FIELDS = ['writeKey', 'write_key'] as const;
export const SHARED_FIELDS = ['context', 'integrations'] as const;

/** An object that a batch gives to each of its events. */
export interface Shared {
  readonly name: (typeof SHARED_FIELDS)[number];
  readonly text: string;
  readonly members: readonly Member[];
}

/** What a call says about the events in it. */
export interface Envelope {
  readonly type?: EventType;
  readonly shared?: readonly Shared[];
  /** When the batch was sent, by the sender's clock. */
  readonly sentAt?: string;
}

/** What is known about an event's arrival, apart from its own text. */
export interface Arrival extends Envelope {
  readonly writeKeys: readonly string[];
  /** The largest event that is stored as it is. */
  readonly maxBytes: number;
  /** The timestamp for an event that has none. `newMessageId` does the same for a missing message id. */
  readonly timestamp: string;
  newMessageId(): string;
}

/** An event that is ready to be stored. */
export interface ReadEvent {
  readonly text: string;
  readonly fields: Fields;
  readonly messageId: string | null;
  /** Why it cannot be routed. */
  readonly flaw: Flaw | null;
}

export interface Flaw {
  readonly code: string;
  readonly message: string;
}

type Fields = Readonly<Record<string, unknown>>;

/**
 * The share of the size limit that is kept from text that cannot be stored as JSON. This much fits even if every
 * character must be escaped.
 */
const KEPT_SHARE = 1 / 8;

const OWN_IDS: Partial<Record<EventType, readonly [string, string]>> = {
  group: ['groupId', 'group_id'],
  alias: ['previousId', 'previous_id'],
};

/** Completes and checks one event. Whatever the text is, what comes back can be stored. */
export function readEvent(given: string, arrival: Arrival): ReadEvent {
  const { maxBytes, writeKeys } = arrival;
  try {
    const parsed = parsePayload(given, maxBytes, 'event');
    if (!isObject(parsed)) return refused(given, invalid('The event is not a JSON object.'));
    const text = complete(given, parsed, arrival);
    const fields = text === given ? parsed : (parsePayload(text, maxBytes, 'event') as Fields);
    const flaw = findFlaw(fields);
    return { text: flaw ? maskWriteKeys(text) : text, fields, messageId: messageIdOf(text, fields), flaw };
  } catch (error) {
    if (!(error instanceof RepriseError)) throw error;
    // In invalid JSON the write key may not be in a recognisable field, so mask its value wherever it occurs.
    const masked = writeKeys.reduce((text, key) => text.replaceAll(key, MASK), given);
    const start = maskWriteKeys(masked).slice(0, maxBytes * KEPT_SHARE);
    const kept = masked.length > maxBytes * KEPT_SHARE ? 'The start of its text' : 'Its text';
    // Do not use the parser's message, because it quotes the text, which may contain the write key.
    const problem = error.code === 'invalid_json' ? 'The event is not valid JSON.' : error.message;
    return refused(JSON.stringify(start), { code: error.code, message: `${problem} ${kept} is kept as a string.` });
  }
}

/** Reads the events lazily, so that each parsed event can be garbage-collected before the next is parsed. */
export function* readEvents(texts: readonly string[], arrival: Arrival): Iterable<ReadEvent> {
  for (const text of texts) yield readEvent(text, arrival);
}

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The text with what Segment would add, and without the write key. Most events need no change. */
function complete(text: string, fields: Fields, arrival: Arrival): string {
  const { type, shared = [], timestamp, sentAt, newMessageId } = arrival;
  const added: [name: string, value: string][] = [];
  if (type && fields.type !== type) added.push(['type', type]);
  if (isBlank(fields.messageId) && isBlank(fields.message_id))
    added.push(['message_id' in fields ? 'message_id' : 'messageId', newMessageId()]);
  if (isBlank(fields.timestamp))
    added.push(['timestamp', eventTime(timestamp, fields.originalTimestamp, sentAt ?? fields.sentAt)]);
  if (added.length + shared.length === 0 && !WRITE_KEY_FIELDS.some((name) => name in fields)) return text;

  let members = membersOf(text).filter(({ name }) => !WRITE_KEY_FIELDS.some((field) => field === name));
  for (const part of shared) members = withMember(members, part.name, merge(memberValue(members, part.name), part));
  for (const [name, value] of added) members = withMember(members, name, JSON.stringify(value));
  return joinObject(members);
}

/** The event's own fields win over the batch's. */
function merge(own: string | undefined, shared: Shared): string {
  if (own === undefined || own === 'null' || own === '[]') return shared.text;
  const members = splitObject(own);
  if (!members) return own;
  const names = new Set(members.map(({ name }) => name));
  return joinObject([...members, ...shared.members.filter(({ name }) => !names.has(name))]);
}

function messageIdOf(text: string, fields: Fields): string {
  const name = isBlank(fields.messageId) ? 'message_id' : 'messageId';
  const id = fields[name];
  // Parsing rounds very large numbers, such as 64-bit ids, so take an id that is not a string from the event's text.
  return typeof id === 'string' ? id : (memberValue(membersOf(text), name) as string);
}

function findFlaw(fields: Fields): Flaw | null {
  const type = EVENT_TYPES.find((known) => known === fields.type);
  if (!type) {
    const found = isText(fields.type) ? `the unknown type "${cleanText(fields.type, 80)}"` : 'no type';
    return invalid(`The event has ${found}. Use one of: ${EVENT_TYPES.join(', ')}.`);
  }
  if (![fields.userId, fields.anonymousId, fields.user_id, fields.anonymous_id].some(isId))
    return invalid('The event has neither a userId nor an anonymousId.');
  if (type === 'track' && !isText(fields.event)) return invalid('The track event has no name in its event field.');
  const ownId = OWN_IDS[type];
  return ownId && !ownId.some((name) => isId(fields[name])) ? invalid(`The ${type} event has no ${ownId[0]}.`) : null;
}

/** Masks the value of every write key field. In a malformed request, such a field may be at any depth. */
function maskWriteKeys(text: string): string {
  return text.replace(/("write_?key"\s*:\s*")(?:[^"\\]|\\.){1,1000}/gi, `$1${MASK}`);
}

function refused(text: string, flaw: Flaw): ReadEvent {
  return { text: maskWriteKeys(text), fields: {}, messageId: null, flaw };
}

function invalid(message: string): Flaw {
  return { code: 'invalid_event', message };
}

function membersOf(validObject: string): Member[] {
  return splitObject(validObject.trim()) as Member[];
}

function isBlank(value: unknown): boolean {
  return value === undefined || value === null || value === '';
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

function isId(value: unknown): boolean {
  return isText(value) || typeof value === 'number';
}
