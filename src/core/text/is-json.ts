/** Whether the text is one JSON value. */
export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Whether the first line is a JSON value by itself, and more follows it. */
export function startsAsNdjson(text: string): boolean {
  const [first = '', next] = text.trim().split('\n', 2);
  return next !== undefined && isJson(first);
}
