import type { Node } from 'jsonc-parser';
import { isContainer, type JsonPath, membersOf } from './json-node.ts';

/** How many more members an object or a list shows at a time. */
export const PAGE = 100;
/** About how many rows a payload shows at first. */
const FIRST_ROWS = 120;

/** For each open object or list, by its offset in the text, how many of its members are shown. */
export type Opened = ReadonlyMap<number, number>;

export interface TreeRow {
  readonly id: string;
  readonly parentId: string | undefined;
  readonly path: JsonPath;
  readonly level: number;
  readonly node: Node;
  /** Set on the row that stands for the members of `node` that are not shown yet. */
  readonly hidden?: number;
}

/** Opens the top levels first, for as long as the rows stay few. */
export function openAtFirst(root: Node): Opened {
  const opened = new Map<number, number>();
  const waiting = [root];
  let rows = 0;
  for (const node of waiting) {
    const size = node.children?.length ?? 0;
    if (node !== root && (size === 0 || rows + size > FIRST_ROWS)) continue;
    opened.set(node.offset, PAGE);
    const members = membersOf(node, PAGE);
    rows += members.length;
    waiting.push(...members.map(([, value]) => value).filter(isContainer));
  }
  return opened;
}

/** The rows that are visible, from top to bottom. Only these are rendered, however large the payload is. */
export function visibleRows(root: Node, opened: Opened): TreeRow[] {
  const rows: TreeRow[] = [];
  function addMembers(parent: Node, parentPath: JsonPath, parentId?: string): void {
    const shown = opened.get(parent.offset);
    if (shown === undefined) return;
    const level = parentPath.length + 1;
    const members = membersOf(parent, shown);
    for (const [key, node] of members) {
      const row = { id: String(node.offset), parentId, path: [...parentPath, key], level, node };
      rows.push(row);
      addMembers(node, row.path, row.id);
    }
    const hidden = (parent.children?.length ?? 0) - members.length;
    if (hidden > 0) rows.push({ id: `more ${parent.offset}`, parentId, path: parentPath, level, node: parent, hidden });
  }
  addMembers(root, []);
  return rows;
}
