import type { PayloadFacts } from '../jobs/payload-facts.ts';

// An edited entry is still found by the search keys of its earlier payloads, which are stored beside its own.

type Keys = PayloadFacts['keys'];

/** An earlier value is kept under a name that starts with this, which no path can. */
const EARLIER = '\n';
const FIRST_EARLIER = `${EARLIER}0`;

/** The keys to store for an entry whose earlier payloads had these values. */
export function withEarlierValues(keys: Keys, values: readonly string[]): Keys {
  const earlier = [...new Set(values)].filter((value) => !Object.values(keys).includes(value));
  return { ...keys, ...Object.fromEntries(earlier.map((value, index) => [EARLIER + index, value])) };
}

/** The stored keys that come from the entry's latest payload. */
export function currentKeys(stored: Keys): Keys {
  if (stored[FIRST_EARLIER] === undefined) return stored;
  return Object.fromEntries(Object.entries(stored).filter(([path]) => !path.startsWith(EARLIER)));
}
