import { OPAQUE, toSnake } from './snake-case.ts';

// An export writes millions of fields. Writing them directly is several times faster than making a renamed copy of each
// entry for `JSON.stringify`.

const NEEDS_ESCAPES = /["\\\p{Control}\p{Surrogate}]/u;

interface Field {
  /** The quoted name in snake_case, and its colon. */
  readonly start: string;
  readonly afterComma: string;
  readonly asNull: string;
  readonly isOpaque: boolean;
}

/** Only the library's own names get here, because users' data is in opaque fields. */
const fields = new Map<string, Field>();

/** The same text as `JSON.stringify(snakeValue(value))`. */
export function snakeJson(value: unknown): string {
  if (typeof value === 'string') return NEEDS_ESCAPES.test(value) ? JSON.stringify(value) : `"${value}"`;
  if (Number.isFinite(value) || typeof value === 'boolean') return String(value);
  if (typeof value !== 'object' || value === null) return 'null';
  if (value instanceof Date) return timeText(value);
  if (!Array.isArray(value)) return `{${snakeFields(value)}}`;
  let text = '[';
  for (let index = 0; index < value.length; index++)
    text += index === 0 ? snakeJson(value[0]) : `,${snakeJson(value[index])}`;
  return `${text}]`;
}

/** An object's fields as JSON, without the braces around them and without the field `omitted`. */
export function snakeFields(object: object, omitted?: string): string {
  let text = '';
  for (const key in object) {
    const item = (object as Record<string, unknown>)[key];
    if (item === undefined || key === omitted) continue;
    const field = fields.get(key) ?? addField(key);
    if (item === null && text !== '') text += field.asNull;
    else
      text +=
        (text === '' ? field.start : field.afterComma) + (field.isOpaque ? JSON.stringify(item) : snakeJson(item));
  }
  return text;
}

function addField(key: string): Field {
  const start = `${JSON.stringify(toSnake(key))}:`;
  // Joining gives one flat string, which is copied faster than one that was concatenated.
  const field = {
    start,
    afterComma: [',', start].join(''),
    asNull: [',', start, 'null'].join(''),
    isOpaque: OPAQUE.has(key),
  };
  fields.set(key, field);
  return field;
}

const DAY_MS = 86_400_000;
let latest = { day: Number.NaN, start: '' };

/** `toISOString` is slow, so it is called only for the date, which neighbouring times mostly share. */
function timeText(date: Date): string {
  const time = date.getTime();
  if (Number.isNaN(time)) return 'null';
  const day = Math.floor(time / DAY_MS);
  if (day !== latest.day) latest = { day, start: `"${date.toISOString().slice(0, -13)}` };
  const ms = time - day * DAY_MS;
  return `${latest.start}${MINUTES[Math.floor(ms / 60_000)]}${SECONDS[Math.floor(ms / 1000) % 60]}${MILLISECONDS[ms % 1000]}`;
}

const padded = (number: number, digits = 2): string => String(number).padStart(digits, '0');
const MINUTES = Array.from(
  { length: 1440 },
  (_, minute) => `${padded(Math.floor(minute / 60))}:${padded(minute % 60)}:`,
);
const SECONDS = Array.from({ length: 60 }, (_, second) => `${padded(second)}.`);
const MILLISECONDS = Array.from({ length: 1000 }, (_, ms) => `${padded(ms, 3)}Z"`);
