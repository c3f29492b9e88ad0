import { cleanText } from './clean-text.ts';

/** What stands where a secret stood. */
export const MASK = '[redacted]';

/** Shorter values are too likely to be ordinary words or numbers. */
const SHORTEST_SECRET = 6;

/** Credentials that give themselves away by their form. The first group is the part that stays. */
const TELLTALES = new RegExp(
  [
    /(:\/\/[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)/,
    /(\b(?:Bearer|Basic) )(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{8,}/,
    /([?&][\w-]{0,30}(?:token|secret|password|key|signature|sig)=)[^\s&"'<>]+/,
    /(\b(?:whsec|rpt)_)[\w+/=-]{16,}/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'gi',
);

/** Keeps secrets out of everything that is stored or logged. */
export class Redactor {
  /** Longest first, so that a secret inside another cannot leave the rest of it showing. */
  #secrets: readonly string[] = [];

  /** Rises when a secret is added, after which text that was cleaned before may not be clean. */
  get secretCount(): number {
    return this.#secrets.length;
  }

  add(secrets: readonly string[]): void {
    const forms = secrets
      // One that was read from a file ends in a line break, which an error or its user may have trimmed.
      .flatMap((secret) => [secret, ...secret.split('\n').map((line) => line.trim())])
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .flatMap((secret) => {
        const inJson = JSON.stringify(secret).slice(1, -1);
        return [secret, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(cleanText(secret, secret.length))];
      });
    this.#secrets = [...new Set([...this.#secrets, ...forms])].sort((a, b) => b.length - a.length);
  }

  redact(text: string): string {
    let redacted = text;
    for (const secret of this.#secrets) redacted = redacted.replaceAll(secret, MASK);
    return redacted.replace(TELLTALES, `$1$2$3$4${MASK}`);
  }

  /** Redacts before it cuts, so that the cut cannot leave half a secret unrecognised. */
  clean(text: string, maxLength: number): string {
    return text === '' ? text : cleanText(this.redact(text), maxLength);
  }
}
