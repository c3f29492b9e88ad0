import { jsonrepair } from 'jsonrepair';

/** One thing that a reply says is wrong. Nothing in it is masked yet. */
export interface Complaint {
  /** The field of the request that it is about. */
  readonly field?: string;
  readonly texts: readonly string[];
  readonly code?: string;
}

/** The fields of an object, by their names in lower case and without `_`, `-` or a namespace such as `o:`. */
type Fields = ReadonlyMap<string, unknown>;

const names = (list: string): string[] => list.split(' ');

// Only these fields are read, so request ids, times, stack traces and copies of the request never reach a cause.
const TEXTS = names(
  'error err title message msg errormessage errormsg defaultmessage errorsummary faultstring errordescription description detail details reason errors',
);
const CODES = names('declinecode errorcode code reason errortype type status');
const FIELDS = names('field fieldname param parameter loc pointer propertypath instancepath property');
/** At the top of a reply, these are the URL's path or the error's class. */
const FIELDS_IN_LISTS = [...FIELDS, ...names('path name')];
const ERROR_LISTS = names(
  'errors error err fault usererrors fielderrors validationerrors errormessages errordetails errorcauses modelstate invalidparams violations fieldviolations issues',
);
const MESSAGE_LISTS = [...ERROR_LISTS, 'messages'];
const NESTED = [...MESSAGE_LISTS, ...names('detail details message causedby')];
/** Objects that wrap a whole reply. They may hold a copy of the request, so only their `message` is read. */
const ENVELOPES = names('data meta status result response');

const MOST_DEPTH = 6;
/** A text that was cut is kept only if it is so long that the cut does not reach its masked form. */
const LONG_TEXT = 900;

/** What a JSON reply complains of. With `onlyErrors`, a message counts only inside a field such as `errors`. */
export function complaintsInJson(body: string, onlyErrors: boolean): Complaint[] {
  const parsed = parseCutJson(body);
  const value = body.endsWith('…') ? withoutCutEnd(parsed) : parsed;
  if (onlyErrors) return wrappedErrors(value, 0);
  const complaints = complaintsIn(value, 0, FIELDS);
  return complaints.length > 0 ? complaints : messageInEnvelope(value);
}

/** A stored response may stop in the middle. Returns null for text that is not JSON up to that point. */
function parseCutJson(body: string): unknown {
  try {
    return JSON.parse(jsonrepair(body));
  } catch {
    return null;
  }
}

/** Removes the last, incomplete part. Where the cut falls depends on the lengths of ids and values before it. */
function withoutCutEnd(value: unknown): unknown {
  if (typeof value === 'string') return value.endsWith('…') && value.length < LONG_TEXT ? null : value;
  if (Array.isArray(value)) return value.length > 1 ? value.slice(0, -1) : value.map(withoutCutEnd);
  if (!isObject(value)) return value;
  const last = Object.keys(value).at(-1);
  return last === undefined ? value : { ...value, [last]: withoutCutEnd(value[last]) };
}

function complaintsIn(value: unknown, depth: number, fieldNames: readonly string[]): Complaint[] {
  if (depth > MOST_DEPTH) return [];
  if (isText(value)) return [{ texts: [value] }];
  if (Array.isArray(value)) return value.flatMap((item) => complaintsIn(item, depth + 1, FIELDS_IN_LISTS));
  if (!isObject(value)) return [];
  const fields = fieldsOf(value);
  const texts = TEXTS.map((name) => fields.get(name)).filter(isText);
  const code = codeOf(fields);
  const isFieldMap = texts.length === 0 && code === undefined && !MESSAGE_LISTS.some((name) => fields.has(name));
  // At the top of a reply, a text under an unknown name is more likely an id than a message about a field.
  const byField = isFieldMap ? complaintsByField(value, '', depth > 0) : [];
  if (byField.length > 0) return byField;

  const nested = NESTED.flatMap((name) =>
    isText(fields.get(name)) ? [] : complaintsIn(fields.get(name), depth + 1, FIELDS),
  );
  if (depth === 0 && nested.length === 0) nested.push(...errorsInChildren(value, 0));
  // Beside complaints about fields, the outer message is general, or counts them.
  const aboutFields = nested.filter(({ field }) => field !== undefined);
  if (aboutFields.length > 0) return aboutFields;
  const own = { field: fieldOf(fields, fieldNames), texts, code };
  if (texts.length === 0 && (code === undefined || nested.length > 0))
    return nested.map((inner) => ({ ...inner, field: own.field }));
  if (nested.length === 0) return [own];
  return nested.map((inner) => ({ ...own, texts: [...texts, ...inner.texts], code: inner.code ?? code }));
}

/** Reads an object such as `{ "email": ["is invalid"] }`, whose names are the request's fields. */
function complaintsByField(map: Record<string, unknown>, parent: string, isInsideErrors: boolean): Complaint[] {
  return Object.entries(map).flatMap(([name, value]): Complaint[] => {
    if (/^(@|stack|trace|backtrace)/i.test(name)) return [];
    // In a tree that has the shape of the request, `_errors` holds the complaints about its parent.
    if (name === '_errors' && parent !== '') return complaintsByField({ [parent.slice(0, -1)]: value }, '', true);
    const field = parent + name;
    if (isText(value)) return isInsideErrors && value.trim().includes(' ') ? [{ field, texts: [value] }] : [];
    if (isObject(value) && field.length < 100) return complaintsByField(value, `${field}.`, false);
    if (!Array.isArray(value) || (!isInsideErrors && name === 'message')) return [];
    return value
      .filter((item) => isInsideErrors || (isText(item) && item.includes(' ')))
      .flatMap((item) => complaintsIn(item, MOST_DEPTH, []))
      .map((complaint) => ({ ...complaint, field }));
  });
}

/** Finds errors inside other objects, as in GraphQL's `data.orderCreate.userErrors`. */
function wrappedErrors(value: unknown, depth: number): Complaint[] {
  if (depth > 2) return [];
  if (Array.isArray(value)) return errorsInChildren(value, depth);
  if (!isObject(value)) return [];
  const fields = fieldsOf(value);
  const own = ERROR_LISTS.flatMap((name) => complaintsIn(fields.get(name), 1, FIELDS));
  return own.length > 0 ? own : errorsInChildren(value, depth);
}

function errorsInChildren(parent: object, depth: number): Complaint[] {
  return Object.values(parent).flatMap((child) => wrappedErrors(child, depth + 1));
}

function messageInEnvelope(value: unknown): Complaint[] {
  if (!isObject(value)) return [];
  const fields = fieldsOf(value);
  const messages = ENVELOPES.map((name) => fields.get(name)).map((inner) => isObject(inner) && inner.message);
  return messages.filter(isText).map((text) => ({ texts: [text] }));
}

function codeOf(fields: Fields): string | undefined {
  const extensions = fields.get('extensions');
  const codes = [...CODES.map((name) => fields.get(name)), isObject(extensions) && extensions.code];
  for (const code of codes) {
    if (typeof code !== 'string' && typeof code !== 'number') continue;
    // An HTTP status is part of the cause already. Of a type that is a URI, the last part names the problem.
    const name = /(?:^|[/#])([\w.-]+)$/.exec(String(code).slice(-200))?.[1];
    if (name && !/^([1-5]\d\d|0|error|fail(ed|ure)?|section-[\d.]+)$/i.test(name)) return name;
  }
  return undefined;
}

function fieldOf(fields: Fields, fieldNames: readonly string[]): string | undefined {
  const source = fields.get('source');
  const places = [
    ...fieldNames.map((name) => fields.get(name)),
    isObject(source) && (source.pointer ?? source.parameter),
  ];
  return places.map((place) => (Array.isArray(place) ? place.filter(isStep).join('.') : place)).find(isText);
}

function fieldsOf(object: Record<string, unknown>): Fields {
  const fields = new Map<string, unknown>();
  for (const [name, value] of Object.entries(object)) {
    // OData writes a message as `{ "lang": "en", "value": "…" }`.
    const plain = isObject(value) && 'lang' in value ? value.value : value;
    fields.set(name.toLowerCase().replace(/^(\w+:|odata\.)|[_-]/g, ''), plain);
  }
  return fields;
}

function isStep(step: unknown): boolean {
  return typeof step === 'string' || typeof step === 'number';
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== '';
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
