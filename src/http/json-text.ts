import { tooLarge } from '../core/jobs/payload.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { JsonDepthGauge } from '../core/text/json-depth.ts';

/**
 * Extra room for a byte-order mark and a carriage return, which are not stored. The exact size of a payload is checked
 * later, when its job is added.
 */
const SPARE_BYTES = 4;

/** For a text that arrives in one piece. Making a decoder takes longer than decoding a line. */
const wholeDecoder = new TextDecoder('utf-8', { fatal: true });

/**
 * Collects one JSON text from chunks of bytes. It throws as soon as the text is too large, too deeply nested or not
 * UTF-8.
 */
export class JsonText {
  readonly subject: string;
  text = '';
  #decoder: InstanceType<typeof TextDecoder> | undefined;
  readonly #gauge: JsonDepthGauge;
  readonly #maxBytes: number;
  #bytes = 0;

  constructor(subject: string, maxBytes: number, maxDepth: number) {
    this.subject = subject;
    this.#maxBytes = maxBytes;
    this.#gauge = new JsonDepthGauge(maxDepth, subject);
  }

  /** `last` says that no more will follow. */
  add(bytes: Uint8Array, last: boolean): void {
    this.#bytes += bytes.length;
    if (this.#bytes > this.#maxBytes + SPARE_BYTES) throw tooLarge(this.subject, this.#maxBytes);
    if (bytes.length === 0 && !last) return;
    const part = this.#decode(bytes, last);
    if (last) this.#gauge.readLast(part);
    else this.#gauge.read(part);
    this.text += part;
  }

  #decode(bytes: Uint8Array, last: boolean): string {
    try {
      if (last && !this.#decoder) return wholeDecoder.decode(bytes);
      this.#decoder ??= new TextDecoder('utf-8', { fatal: true });
      return this.#decoder.decode(bytes, { stream: !last });
    } catch (cause) {
      throw new RepriseError('invalid_json', `The ${this.subject} is not UTF-8 text. Send it as UTF-8.`, { cause });
    }
  }
}
