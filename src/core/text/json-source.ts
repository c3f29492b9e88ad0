import { memberValue, splitList, splitObject } from './split-json.ts';

/** The exact text of the value at `path` in valid JSON. As in `JSON.parse`, the last of two equal keys counts. */
export function jsonSourceAt(text: string, path: readonly string[]): string | undefined {
  return path.reduce<string | undefined>(
    (source, name) => (source ? childSource(source, name) : undefined),
    text.trim(),
  );
}

function childSource(source: string, name: string): string | undefined {
  const members = splitObject(source);
  return members ? memberValue(members, name) : splitList(source, Number(name))?.[Number(name)];
}
