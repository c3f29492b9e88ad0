import type { Node } from 'jsonc-parser';
import { isContainer, type JsonPath, membersOf, parseNodes, sourceOf } from './json-node.ts';

/** A field that differs, with its exact text on each side where it exists. */
export interface JsonChange {
  readonly path: JsonPath;
  readonly before?: string;
  readonly after?: string;
}

/** The fields that differ between two JSON texts. Spacing and the order of keys are not changes. */
export function jsonChanges(beforeText: string, afterText: string): JsonChange[] {
  const changes: JsonChange[] = [];
  const isSame = (before?: Node, after?: Node): boolean =>
    Boolean(before && after && sourceOf(beforeText, before) === sourceOf(afterText, after));

  function compare(path: JsonPath, before?: Node, after?: Node): void {
    if (isSame(before, after)) return;
    if (!before || !after || before.type !== after.type || !isContainer(before)) {
      // Two strings may be the same text with different escapes.
      if (before?.type === 'string' && after?.type === 'string' && before.value === after.value) return;
      changes.push({
        path,
        before: before && sourceOf(beforeText, before),
        after: after && sourceOf(afterText, after),
      });
      return;
    }
    const [old, current] = [membersOf(before), membersOf(after)];
    // Without this, one element that is added to a list or taken from it would make all later ones look changed.
    while (before.type === 'array' && isSame(old.at(-1)?.[1], current.at(-1)?.[1])) {
      old.pop();
      current.pop();
    }
    const [oldByKey, currentByKey] = [new Map(old), new Map(current)];
    for (const key of new Set([...oldByKey.keys(), ...currentByKey.keys()]))
      compare([...path, key], oldByKey.get(key), currentByKey.get(key));
  }

  compare([], parseNodes(beforeText), parseNodes(afterText));
  return changes;
}
