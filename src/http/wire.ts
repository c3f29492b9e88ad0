type Digit = '0' | '1' | '2' | '3' | '4' | '5' | '6' | '7' | '8' | '9';

/**
 * Converts a name to snake_case as `snake-case.ts` does: a new word starts at a capital letter, or at a digit that
 * follows two letters. The 64 of `base64` is the exception.
 */
type Snake<Name, Letters extends 0 | 1 | 2 = 0> = Name extends '64'
  ? Name
  : Name extends `${infer Head}${infer Rest}`
    ? Head extends Digit
      ? `${Letters extends 2 ? '_' : ''}${Head}${Snake<Rest>}`
      : Head extends Lowercase<Head>
        ? `${Head}${Snake<Rest, Letters extends 0 ? 1 : 2>}`
        : `_${Lowercase<Head>}${Snake<Rest>}`
    : Name;

/** One of the library's types as it travels over HTTP: keys in snake_case, and times as text. */
export type Wire<Value> = Value extends Date
  ? string
  : Value extends readonly (infer Item)[]
    ? Wire<Item>[]
    : Value extends object
      ? { [Key in keyof Value as Snake<Key>]: Wire<Value[Key]> }
      : Value;
