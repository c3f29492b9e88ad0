import { LIMITS } from '../limits.ts';
import { isJsonNumber } from '../text/json-number.ts';
import { ANY, type Condition } from './condition.ts';

/** A search key and its value, as they are in the search index. */
export interface IndexedKey {
  readonly path: string;
  readonly value: string;
}

/**
 * What the search index holds for every entry that meets the condition, if the condition's path is a search key. It is
 * undefined if the index could miss a match: it holds no booleans and no nulls, and some numbers in another spelling.
 */
export function indexedKeyOf(condition: Condition): IndexedKey | undefined {
  if (condition.operator !== '=') return undefined;
  const { path, value } = condition;
  if (path.length === 0 || path.some((step) => step === ANY || /[.\p{Control}\p{Surrogate}]/u.test(String(step))))
    return undefined;
  if (value.length > LIMITS.searchValueLength || /^(true|false|null|)$/.test(value)) return undefined;
  if (isJsonNumber(value) && !/^(0|-?[1-9]\d*)$/.test(value)) return undefined;
  return { path: path.join('.'), value };
}
