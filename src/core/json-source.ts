import { type Node, parseTree } from 'jsonc-parser';

/** The exact text of the value at `path` in valid JSON. As in `JSON.parse`, the last of two equal keys counts. */
export function jsonSourceAt(text: string, path: readonly string[]): string | undefined {
  let node: Node | undefined = parseTree(text);
  for (const part of path) {
    node =
      node?.type === 'array'
        ? node.children?.[Number(part)]
        : node?.children?.findLast((property) => property.children?.[0]?.value === part)?.children?.[1];
  }
  return node && text.slice(node.offset, node.offset + node.length);
}
