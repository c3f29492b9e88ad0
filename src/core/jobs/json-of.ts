type JsonValue =
  string | number | boolean | null | undefined | readonly JsonValue[] | { readonly [key: string]: JsonValue };

type AnyFunction = (...args: never[]) => unknown;

/** What Reprise refuses to store, because JSON would lose it. */
type Refused = bigint | symbol | AnyFunction | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>;

/**
 * The type of a value after it has been stored as JSON and read again. A `Date` becomes a string, and an instance of a
 * class loses its methods.
 */
export type JsonOf<Value> = unknown extends Value
  ? Value
  : Value extends JsonValue
    ? Value
    : Value extends { toJSON(): infer Written }
      ? JsonOf<Written>
      : Value extends Refused
        ? never
        : Value extends readonly unknown[]
          ? { [Index in keyof Value]: JsonOf<Value[Index]> }
          : Value extends object
            ? { [Key in keyof Value as StoredKey<Key, Value[Key]>]: JsonOf<Value[Key]> }
            : Value;

type StoredKey<Key, Field> = Key extends symbol
  ? never
  : unknown extends Field
    ? Key
    : [Field] extends [AnyFunction]
      ? never
      : Key;
