/**
 * An object with the same names and converted values. A name whose value becomes undefined is left out. It is several times
 * faster than `Object.fromEntries`.
 */
export function mapValues<From, To>(
  object: Readonly<Record<string, From>>,
  convert: (value: From, name: string) => To | undefined,
): Record<string, To> {
  let mapped: Record<string, To> = {};
  for (const name of Object.keys(object)) {
    const value = convert(object[name] as From, name);
    if (value === undefined) continue;
    // Assigning to this name would set the object's prototype.
    if (name === '__proto__') mapped = { ...mapped, [name]: value };
    else mapped[name] = value;
  }
  return mapped;
}
