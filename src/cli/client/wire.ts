type Snake<Name extends string> = Name extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${Snake<Rest>}`
  : Name;

/** One of the library's types as HTTP carries it: with snake_case names, and times as text. */
export type Wire<Value> = Value extends Date
  ? string
  : Value extends readonly (infer Item)[]
    ? Wire<Item>[]
    : Value extends object
      ? { [Name in keyof Value & string as Name extends 'last24h' ? 'last_24h' : Snake<Name>]: Wire<Value[Name]> }
      : Value;
