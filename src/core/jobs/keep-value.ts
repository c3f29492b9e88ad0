import type { Redactor } from '../access/redactor.ts';
import type { ResultChange } from './job-view.ts';
import { describeValue } from './read-thrown.ts';

/** A handler's value as it can be stored and shown. */
export interface KeptValue {
  readonly value: unknown;
  /** Whether it was too large, so that `value` is the start of its text. */
  readonly truncated: boolean;
  /** Why the value may not be stored as it was given, apart from its size. */
  readonly change: ResultChange | undefined;
  /** Whether `value` is what was given. */
  readonly isExact: boolean;
}

/** A link that is signed, as for a download. It is masked where it is shown, but it is made to be passed on. */
const SIGNED_LINK = /^https?:\/\/[^\s/@]+\/\S*?[?&][\w-]{0,30}(?:signature|sig)=/i;

/** Masks the secrets in a value. One that is longer than `maxLength` as JSON, or is not JSON, is kept as text. */
export function keepValue(redactor: Redactor, value: unknown, maxLength: number): KeptValue {
  let change: ResultChange | undefined;
  let isExact = true;
  let text: string;
  try {
    text = JSON.stringify(value, (_key, part: unknown) => {
      const masked = mask(redactor, part);
      if (isLostInJson(part)) change = 'not_json';
      else if (masked !== part) {
        isExact = false;
        if (!isSignedLink(redactor, part)) change ??= 'masked';
      }
      return masked;
    });
    if (text.length <= maxLength)
      return { value: JSON.parse(text), truncated: false, change, isExact: isExact && !change };
  } catch {
    change = 'not_json';
    text = describeValue(value);
  }
  return { value: redactor.clean(text, maxLength), truncated: text.length > maxLength, change, isExact: false };
}

function isSignedLink(redactor: Redactor, part: unknown): boolean {
  return typeof part === 'string' && !/\s/.test(part) && SIGNED_LINK.test(part) && !redactor.holdsSecret(part);
}

function isLostInJson(part: unknown): boolean {
  return typeof part === 'number' ? !Number.isFinite(part) : part instanceof Map || part instanceof Set;
}

/** Masks secrets in a string, in a number, or in the keys of an object. It returns the same value if there are none. */
function mask(redactor: Redactor, part: unknown): unknown {
  const holdsSecret = (text: string): boolean => redactor.maskSecrets(text) !== text;
  if (typeof part === 'string') return redactor.maskSecrets(part);
  if (typeof part === 'number' || part instanceof Number || part instanceof String)
    return holdsSecret(String(part)) ? redactor.maskSecrets(String(part)) : part;
  if (typeof part !== 'object' || part === null || Array.isArray(part)) return part;
  if (!Object.keys(part).some(holdsSecret)) return part;
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [redactor.maskSecrets(key), value]));
}
