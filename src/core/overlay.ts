/** `base` with every option that `over` really gives: an explicit `undefined` gives none. */
export function overlay<Options extends object>(base: Options, over: Options): Options {
  return { ...base, ...Object.fromEntries(Object.entries(over).filter(([, value]) => value !== undefined)) };
}
