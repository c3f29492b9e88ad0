/**
 * Returns `base` with the options in `over` applied. An option that is `undefined` in `over` keeps its value from
 * `base`.
 */
export function overlay<Options extends object>(base: Options, over: Options): Options {
  return { ...base, ...Object.fromEntries(Object.entries(over).filter(([, value]) => value !== undefined)) };
}
