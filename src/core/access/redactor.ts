import { cleanText } from '../text/clean-text.ts';
import { maskCardNumbers } from './card-numbers.ts';

/** The text that replaces a secret. */
export const MASK = '[redacted]';

/** Shorter values are too likely to be ordinary words or numbers. */
const SHORTEST_SECRET = 6;

/**
 * Credentials that can be recognised by their format. In each pattern, the captured prefix is kept and the rest is
 * masked.
 */
const CREDENTIAL_PATTERNS = new RegExp(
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

/** Keeps secrets and card numbers out of everything that is stored or logged. */
export class Redactor {
  /**
   * Sorted longest first. If one secret contains another, masking the shorter one first would leave part of the longer
   * one visible.
   */
  #secrets: readonly string[] = [];
  #variables: readonly string[] = [];

  /** Rises when a secret is added, after which text that was cleaned before may not be clean. */
  get secretCount(): number {
    return this.#secrets.length;
  }

  /** Masks these values in all text. */
  add(secrets: readonly string[]): void {
    this.#secrets = longestFirst([...this.#secrets, ...formsOf(secrets)]);
  }

  /** Notes the values that a configuration file took from the environment, for `forReceiver`. Any may be a secret. */
  addVariables(values: readonly string[]): void {
    this.#variables = [...this.#variables, ...values];
  }

  /**
   * Masks the text that comes from one receiver or command. Beyond what `maskSecrets` masks, it masks the `possible` secrets,
   * and the variables that occur in `given`, which is the text of the options that the receiver gets.
   */
  forReceiver(possible: readonly string[], given: readonly string[]): Mask {
    const variables = this.#variables.filter((value) => given.some((text) => text.includes(value.trim())));
    const own = formsOf([...possible, ...variables]);
    let shared: readonly string[] | undefined;
    let all: readonly string[] = [];
    return (text) => {
      // These values are sorted together with the credentials. Masking one of them inside a longer credential first
      // would leave the rest of that credential visible.
      if (shared !== this.#secrets) {
        shared = this.#secrets;
        all = longestFirst([...shared, ...own]);
      }
      return mask(text, all);
    };
  }

  /** Whether the text holds one of the secrets that were added, and not only something that looks like a credential. */
  holdsSecret(text: string): boolean {
    return this.#secrets.some((secret) => text.includes(secret));
  }

  /** Masks secrets and card numbers in text that people read. */
  redact(text: string): string {
    return maskCardNumbers(this.maskSecrets(text));
  }

  /** Masks only secrets. It is for values that programs use, in which an id that looks like a card number must stay. */
  maskSecrets(text: string): string {
    return mask(text, this.#secrets);
  }

  /** Masks secrets and then truncates. In the other order, a secret that was cut in half would not be recognised. */
  clean(text: string, maxLength: number): string {
    return text === '' ? text : cleanText(this.redact(text), maxLength);
  }
}

/** Gives a text with its secrets masked. */
export type Mask = (text: string) => string;

function mask(text: string, secrets: readonly string[]): string {
  if (text.length < SHORTEST_SECRET) return text;
  let masked = text;
  for (const secret of secrets) masked = masked.replaceAll(secret, MASK);
  return masked.replace(CREDENTIAL_PATTERNS, `$1$2$3$4${MASK}`);
}

/** The ways in which these secrets may be written. */
function formsOf(secrets: readonly string[]): string[] {
  return (
    secrets
      // A secret from a file often ends in a line break, and may appear without it, so each trimmed line is masked too.
      .flatMap((secret) => [secret, ...secret.split('\n').map((line) => line.trim())])
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .flatMap((secret) => {
        const inJson = JSON.stringify(secret).slice(1, -1);
        return [secret, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(cleanText(secret, secret.length))];
      })
  );
}

function longestFirst(secrets: readonly string[]): string[] {
  return [...new Set(secrets)].sort((a, b) => b.length - a.length);
}
