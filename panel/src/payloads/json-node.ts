import { type Node, parseTree } from 'jsonc-parser';

/** The names and list positions that lead from the top of a payload to one of its fields. */
export type JsonPath = readonly (string | number)[];

/** Parses valid JSON into nodes that keep their place in the text, so that numbers can be shown as they were written. */
export function parseNodes(text: string): Node {
  return parseTree(text) as Node;
}

export function isContainer({ type }: Node): boolean {
  return type === 'object' || type === 'array';
}

/** The exact text of a node. */
export function sourceOf(text: string, { offset, length }: Node): string {
  return text.slice(offset, offset + length);
}

/** The first `most` fields of an object, or elements of a list. */
export function membersOf({ type, children = [] }: Node, most = Infinity): [key: string | number, value: Node][] {
  return children
    .slice(0, most)
    .map((child, index) =>
      type === 'array' ? [index, child] : [child.children?.[0]?.value, child.children?.[1] as Node],
    );
}

const SHOWN_CHARACTERS = 400;

/** Cuts a long value for display. */
export function shortened(source: string): string {
  return source.length > SHOWN_CHARACTERS ? `${source.slice(0, SHOWN_CHARACTERS)}…` : source;
}
