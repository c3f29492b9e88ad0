import { endOfString, readString } from '../text/split-json.ts';

/** Only the start of a large payload is read, because this is done for each failure. */
const MOST_READ = 16_384;
const LONGEST_VALUE = 200;

const ENDS_IN_WORD = /[\p{L}\p{N}_<]$/u;
const STARTS_IN_WORD = /^[\p{L}\p{N}_>]/u;
/** `maskMessage` has better placeholders for these: ids, numbers, times, email addresses and URLs. */
const MASKED_ANYWAY = /^\w*\d\w*$|^[\d\W]+$|^\d{4}-\d\d-\S+$|^[\da-f-]{36}$|^\S+(@|:\/\/)\S+$/;

/**
 * Replaces the payload's own strings in a receiver's message with `<value>`. Without quotes around them, as in "No
 * customer named Ann Lee", nothing else shows that they vary.
 */
export function maskEchoes(message: string, payloadText: string): string {
  const echoed = new Set<string>();
  const json = payloadText.slice(0, MOST_READ);
  for (let start = json.indexOf('"'); start !== -1; ) {
    const end = endOfString(json, start) + 1;
    if (end === 0) break;
    if (json[end] !== ':' && end - start > 3 && end - start <= LONGEST_VALUE) {
      const source = json.slice(start + 1, end - 1);
      const value = source.includes('\\') ? readString(`"${source}"`) : source;
      if (value && value !== message && message.includes(value) && !MASKED_ANYWAY.test(value)) echoed.add(value);
    }
    start = json.indexOf('"', end);
  }
  let masked = message;
  for (const value of [...echoed].sort((a, b) => b.length - a.length)) {
    masked = masked.replaceAll(value, (_, at: number, text: string) =>
      isEcho(value, text.slice(Math.max(0, at - 40), at), text.slice(at + value.length)) ? '<value>' : value,
    );
  }
  return masked;
}

/**
 * An ordinary word may be in both texts by chance, as `email` is in `"channel": "email"` and "email is required". So it
 * counts only where a message would put a value.
 */
function isEcho(value: string, before: string, after: string): boolean {
  if (ENDS_IN_WORD.test(before) || STARTS_IN_WORD.test(after)) return false;
  if (/\b(field|param|parameter|property|attribute|column|missing|required)s?:? ['"`]?$/i.test(before)) return false;
  if (/^\p{Ll}[\p{Ll}_]*$/u.test(value)) return /(: |=|\()$/.test(before) && /^($|[.,;)])/.test(after);
  return !/^\p{Lu}\p{Ll}+$/u.test(value) || !/(^|[.!?] )$/.test(before);
}
