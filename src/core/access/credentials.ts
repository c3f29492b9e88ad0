const CREDENTIAL_NAME = new RegExp(
  [
    /token|secret|passw|passphrase|credential|(?:api|access|private)[-_]?key/,
    /(?<!(?:routing|partition|sort|cache|idempotency|public)[-_]?)keys?(?![a-z])/,
    /(?:pass|pwd|auth|authorization|sig|signature|cookie|jwt|dsn)[-_\d]*$/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'i',
);

/**
 * Matches a capital or a digit inside a word. A name such as `Orders-EU-2027-Production` has few of these, and random
 * text has many.
 */
const MIXED_PAIR = /[a-z\d][A-Z]|[A-Za-z]\d/g;

/** Ids are mostly in one case, so a long run of base64 that mixes both cases and digits is taken for a generated key. */
function looksGenerated(value: string): boolean {
  const runs = value.match(/[\w+/-]{24,}/g) ?? [];
  return runs.some(
    (run) => /[a-z]/.test(run) && /[A-Z]/.test(run) && /\d/.test(run) && (run.match(MIXED_PAIR)?.length ?? 0) >= 3,
  );
}

/** Whether the value of a header, a parameter, an option or a variable is a credential, by its name or by its form. */
export function isCredential(name: string, value: string): boolean {
  return CREDENTIAL_NAME.test(name) || looksGenerated(value);
}

/** The values in a set of options that must be masked, grouped by where they are masked. */
export interface Secrets {
  /** Masked in all text. */
  readonly credentials: readonly string[];
  /**
   * Values that may be ordinary words. They are masked only in text from the receiver or command that was given them.
   */
  readonly possible: readonly string[];
}

/** Sorts named values into credentials and the rest. */
export function sortSecrets(named: readonly (readonly [name: string, value: string])[]): Secrets {
  return {
    credentials: named.filter(([name, value]) => isCredential(name, value)).map(([, value]) => value),
    possible: named.filter(([name, value]) => !isCredential(name, value)).map(([, value]) => value),
  };
}
