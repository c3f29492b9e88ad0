/** A step of a path that stands for every element of a list, or every field of an object. It is written `*`. */
export const ANY = null;

/** The way from the payload to a field. A step is a name, the position in a list (from 0), or `ANY`. */
export type Path = readonly (string | number | typeof ANY)[];

export const JSON_TYPES = ['string', 'number', 'boolean', 'null', 'object', 'array'] as const;
export type JsonType = (typeof JSON_TYPES)[number];

/** One condition of the `where` filter. The `value` of a comparison is a JSON number, kept as text to stay exact. */
export type Condition = { readonly path: Path } & (
  | { readonly operator: 'present' | 'missing' }
  | { readonly operator: ':'; readonly value: JsonType }
  | { readonly operator: '=' | '!=' | '~' | '<' | '<=' | '>' | '>='; readonly value: string }
);

/** The characters of a name that needs no quotes. */
export const PLAIN_NAME: RegExp = /[\p{L}\p{M}\p{N}_$@#/-]+/uy;

/** The text that `parseCondition` reads as this condition. */
export function formatCondition(condition: Condition): string {
  const path = formatPath(condition.path);
  if ('value' in condition) return path + condition.operator + formatValue(condition.value);
  return condition.operator === 'missing' ? `!${path}` : path;
}

/** A path as a condition has it, such as `items.*.sku` or `headers["a.b"]`. The payload itself is `.`. */
export function formatPath(path: Path): string {
  const steps = path.map((step, index) => {
    const name = String(step ?? '*');
    PLAIN_NAME.lastIndex = 0;
    if (step !== ANY && PLAIN_NAME.exec(name)?.[0] !== name) return `[${quote(name)}]`;
    return index === 0 ? name : `.${name}`;
  });
  return steps.join('') || '.';
}

function formatValue(value: string): string {
  return /^$|^[\s"=]|\s$|[\p{Control}\p{Surrogate}]/u.test(value) ? quote(value) : value;
}

/** `JSON.stringify` leaves some control characters as they are, and a condition may hold none. */
function quote(text: string): string {
  return JSON.stringify(text).replace(/\p{Control}/gu, (code) => `\\u00${code.charCodeAt(0).toString(16)}`);
}
