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

  read(text: string): void {
    let depth = this.#depth;
    let inString = this.#inString;
    let escaped = this.#escaped;
    for (let index = 0; index < text.length; index++) {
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
