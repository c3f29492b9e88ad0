import { RepriseError } from '../reprise-error.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const NEWLINE = 0x0a;

/** Follows the nesting of JSON text as it arrives, and throws as soon as it is too deep. */
export class JsonDepthGauge {
  readonly #limit: number;
  readonly #subject: string;
  #depth = 0;
  #inString = false;
  #escaped = false;

  constructor(limit: number, subject: string) {
    this.#limit = limit;
    this.#subject = subject;
  }

  /** Reads the end of the text. That is skipped if it has too few opening brackets to pass the limit. */
  readLast(text: string): void {
    let room = this.#limit - this.#depth;
    for (const bracket of '{[')
      for (let at = text.indexOf(bracket); at !== -1 && room >= 0; at = text.indexOf(bracket, at + 1)) room--;
    if (room < 0) this.read(text);
  }

  read(text: string): void {
    let depth = this.#depth;
    let inString = this.#inString;
    let escaped = this.#escaped;
    // A string can be passed over in one step if nothing but a quote can end it or change its meaning.
    const hasPlainStrings = !text.includes('\\') && !text.includes('\n');
    for (let index = 0; index < text.length; index++) {
      if (inString && hasPlainStrings && !escaped) {
        index = text.indexOf('"', index);
        if (index === -1) break;
      }
      const code = text.charCodeAt(index);
      if (escaped) escaped = false;
      else if (inString) {
        if (code === BACKSLASH) escaped = true;
        // A JSON string cannot contain a line break. Ending it here stops one unclosed quote in NDJSON from affecting
        // the following lines.
        else if (code === QUOTE || code === NEWLINE) inString = false;
      } else if (code === QUOTE) inString = true;
      else if (code === 0x5d || code === 0x7d) depth--;
      else if ((code === 0x5b || code === 0x7b) && ++depth > this.#limit) throw tooDeep(this.#subject, this.#limit);
    }
    this.#depth = depth;
    this.#inString = inString;
    this.#escaped = escaped;
  }
}

export function tooDeep(subject: string, limit: number): RepriseError {
  return new RepriseError('invalid_payload', `The ${subject} is nested more than ${limit} levels deep.`);
}
