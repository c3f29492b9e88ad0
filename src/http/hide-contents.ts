const PAYLOAD = /(^p|P)ayload(Text)?$/;
const EMPTIED = new Map<string, unknown>([
  ['result', null],
  ['response', null],
  ['logs', []],
]);

/**
 * A reply as a viewer gets it: no payload, and nothing that a handler returned, received or logged. It goes by the
 * fields' names at any depth, so that no route has to remember it.
 */
export function hideContents(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(hideContents);
  if (typeof value !== 'object' || value === null || value instanceof Date || value instanceof Response) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key]) => !PAYLOAD.test(key))
      .map(([key, field]) => [key, EMPTIED.has(key) ? EMPTIED.get(key) : hideContents(field)]),
  );
}
