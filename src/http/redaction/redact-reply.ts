import { MASK, type Mask } from '../../core/access/redactor.ts';
import type { Clues } from '../../core/dlq/clue-view.ts';
import type { Path } from '../../core/dlq/condition.ts';
import { parseCondition } from '../../core/dlq/parse-condition.ts';
import { type HiddenFields, MASK_JSON } from '../../core/redaction/hidden-fields.ts';
import { redactFilter, touches } from './revealing-filters.ts';
import { type Fields, isFields, type Subject, textOfBytes, USERS_JSON } from './subjects.ts';

export interface ReplyContext {
  subjectOf(object: Fields): Subject | undefined;
  /** The hidden fields of one queue, or of all queues if none is named. */
  hiddenIn(queue: unknown): HiddenFields[];
  /** The payload field that the request asked for. */
  readonly valuePath?: Path | undefined;
}

const names = (list: string): ReadonlySet<string> => new Set(list.split(' '));

/** Texts that Reprise chooses. Every other text of a job is masked, so a new field is safe until it is listed here. */
const OWN_WORDS = names(
  'id ids jobId causeId replayId blockedBy waitsFor queue integrationId vendor pipelineId status outcome trigger actor replacedBy errorCode reason held verdict direction path encoding contentType',
);
/** Texts that come from a failure. Where no job tells which values they may repeat, they are hidden whole. */
const FAILURE_TEXTS = names('error errorDetail stack pattern reply');
const PAYLOADS = names('payload before after');
const PAYLOAD_TEXTS = names('payloadText beforeText afterText');

/** Copies a reply with the hidden fields, and their echoes, replaced. */
export function redactReply(value: unknown, outer: Subject, context: ReplyContext): unknown {
  if (Array.isArray(value)) return value.map((item) => redactReply(item, outer, context));
  if (!isFields(value)) return typeof value === 'string' && outer.mask ? outer.mask(value) : value;
  const own = context.subjectOf(value);
  // A part of a job may name another queue, as a message's origin does.
  const subject = own && (own.mask || !outer.mask) ? own : outer;
  const { hidden, mask } = subject;
  const copy: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(value)) {
    if (field === null || field === undefined) copy[name] = field;
    else if (name === 'filter') copy[name] = redactFilter(field as Fields, context.hiddenIn(Object(field).queue));
    else if (hidden) copy[name] = redactField(name, value, { hidden, mask }, context);
    else copy[name] = USERS_JSON.has(name) ? field : redactReply(field, subject, context);
  }
  if (/_group$/.test(String(value.action)) && Array.isArray(value.targets)) {
    const [queue] = value.targets;
    if (context.hiddenIn(queue).some(({ hidesGroup }) => hidesGroup)) copy.targets = [queue, MASK];
  }
  if ('patchText' in value) return { ...copy, ...redactReplay(value, context) };
  return hidden && 'sampled' in value ? withoutHiddenClues(value as Clues, hidden) : copy;
}

function redactField(
  name: string,
  object: Fields,
  subject: Subject & { hidden: HiddenFields },
  context: ReplyContext,
): unknown {
  const { hidden, mask } = subject;
  const field = object[name];
  if (PAYLOAD_TEXTS.has(name)) return hidden.split(field as string).visible;
  if (PAYLOADS.has(name)) return JSON.parse(hidden.split(JSON.stringify(field)).visible);
  if (name === 'bodyBase64') return btoa(MASK);
  if (name === 'headers') {
    // A broker's own headers may quote the error, and with it a hidden value.
    const shown = (value: unknown): unknown => (mask ? maskJson(value, mask) : value);
    return Object.fromEntries(
      Object.entries(field as Fields).map(([key, value]) => [key, hidden.hidesHeader(key) ? MASK : shown(value)]),
    );
  }
  if (USERS_JSON.has(name)) return mask ? maskJson(field, mask) : MASK;
  if (name === 'values' && context.valuePath) return hidden.overlaps(context.valuePath) ? [MASK_JSON] : field;
  if (name === 'value' && typeof object.path === 'string' && hidden.overlaps(object.path.split('.'))) return MASK;
  const isGroup = name === 'group' || (name === 'name' && 'hasMoreDue' in object);
  if ((isGroup && hidden.hidesGroup) || (name === 'orderKey' && hidden.hidesOrderKey)) return MASK;
  if (name === 'breaker' && Object(field).reason) return { ...(field as Fields), reason: MASK };
  if (FAILURE_TEXTS.has(name) && typeof field === 'string' && !mask) return MASK;
  return OWN_WORDS.has(name) && ![field].flat().some(isFields) ? field : redactReply(field, subject, context);
}

function maskJson(value: unknown, mask: Mask): unknown {
  if (Array.isArray(value)) return value.map((item) => maskJson(item, mask));
  const text = textOfBytes(value);
  if (text !== undefined && mask(text) !== text) return MASK;
  if (isFields(value))
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [mask(name), maskJson(item, mask)]));
  if (typeof value === 'number') return mask(String(value)) === String(value) ? value : MASK;
  return typeof value === 'string' ? mask(value) : value;
}

/** An admin's patch may hold hidden values, and a schema's reason for rejecting an entry may quote them. */
function redactReplay({ patchText, causes, filter }: Fields, { hiddenIn }: ReplyContext): Fields {
  const queues = Array.isArray(causes) && causes.length > 0 ? causes.map(({ queue }) => queue) : [Object(filter).queue];
  const hidden = queues.flatMap(hiddenIn);
  if (hidden.length === 0 || typeof patchText !== 'string') return {};
  return { rejections: [], ...(touches(JSON.parse(patchText), hidden) && { patchText: null }) };
}

function withoutHiddenClues(clues: Clues, hidden: HiddenFields): Clues {
  const items = clues.items.filter(({ where }) => !hidden.overlaps(parseCondition(where).path));
  if (items.length === clues.items.length) return clues;
  return { ...clues, items, summary: 'The failures have something in common in a field that only admins can see.' };
}
