import './payloads.css';
import type { Node } from 'jsonc-parser';
import { ChevronDown, ChevronRight, Columns3, ListFilter } from 'lucide-react';
import { type CSSProperties, type KeyboardEvent, type ReactNode, useMemo, useState } from 'react';
import { formatPath } from '../../../src/core/dlq/condition.ts';
import { counted, formatCount } from '../../../src/core/text/counted.ts';
import { navigate } from '../routing/location.ts';
import { CodeBlock } from '../ui/code-block.tsx';
import { conditionFor, inAnyElement } from './field-filter.ts';
import { parseNodes, shortened, sourceOf } from './json-node.ts';
import { openAtFirst, PAGE, type TreeRow, visibleRows } from './tree-rows.ts';

export interface PayloadTreeProps {
  /** The payload's JSON. Give the component a new `key` when it changes. */
  text: string;
  /** The link to a list that has this condition or column as well. */
  listWith: (added: { where?: string; column?: string }) => string;
}

/** A payload as a tree. Choosing a field lists the entries that have the same value in it. */
export function PayloadTree({ text, listWith }: PayloadTreeProps): ReactNode {
  const root = useMemo(() => parseNodes(text), [text]);
  const [opened, setOpened] = useState(() => openAtFirst(root));
  const rows = useMemo(() => visibleRows(root, opened), [root, opened]);
  // The position is kept in place of the row, so that the first new row gets the focus after "Show more".
  const [focused, setFocused] = useState(0);
  if (rows.length === 0) return <CodeBlock label="Payload">{text}</CodeBlock>;

  const isOpen = (row: TreeRow): boolean | undefined =>
    row.hidden || !row.node.children?.length ? undefined : opened.has(row.node.offset);

  function filterLink({ path, node }: TreeRow): string {
    return listWith({ where: conditionFor(path, node, text) });
  }

  function choose(row: TreeRow): void {
    const { offset } = row.node;
    if (!row.hidden && isOpen(row) === undefined) {
      navigate(filterLink(row));
      return;
    }
    const next = new Map(opened);
    if (isOpen(row)) next.delete(offset);
    else next.set(offset, (opened.get(offset) ?? 0) + PAGE);
    setOpened(next);
  }

  function onKeyDown(event: KeyboardEvent<HTMLElement>, row: TreeRow, index: number): void {
    if (event.target !== event.currentTarget || event.altKey || event.ctrlKey || event.metaKey) return;
    const focus = (to: number): void =>
      (event.currentTarget.parentElement?.children[to] as HTMLElement | undefined)?.focus();
    const keys: Record<string, () => unknown> = {
      ArrowDown: () => focus(index + 1),
      ArrowUp: () => focus(index - 1),
      ArrowRight: () => (isOpen(row) === false ? choose(row) : isOpen(row) && focus(index + 1)),
      ArrowLeft: () => (isOpen(row) ? choose(row) : focus(rows.findIndex(({ id }) => id === row.parentId))),
      Home: () => focus(0),
      End: () => focus(rows.length - 1),
      Enter: () => choose(row),
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key]?.();
  }

  return (
    <div className="payload-tree mono" role="tree" aria-label="Payload">
      {rows.map((row, index) => {
        const open = isOpen(row);
        const tabIndex = index === Math.min(focused, rows.length - 1) ? 0 : -1;
        const filter = !row.hidden && open === undefined && filterLink(row);
        const column = !row.hidden && formatPath(inAnyElement(row.path));
        return (
          <div
            key={index}
            role="treeitem"
            aria-level={row.level}
            aria-expanded={open}
            tabIndex={tabIndex}
            style={{ '--level': row.level } as CSSProperties}
            onFocus={() => setFocused(index)}
            onKeyDown={(event) => onKeyDown(event, row, index)}
            // A click that ends the selection of some text, or that is on a link, does not choose the row.
            onClick={({ target }) => String(getSelection()) || (target as Element).closest('a') || choose(row)}
          >
            {open !== undefined && (open ? <ChevronDown /> : <ChevronRight />)}
            <span className="grow">
              {row.hidden ? (
                <span className="tree-more">
                  Show {Math.min(PAGE, row.hidden)} more of {formatCount(row.hidden)}
                </span>
              ) : (
                <>
                  <span className="tree-key">{shortened(String(row.path.at(-1)))}:</span>{' '}
                  <span data-type={row.node.type}>{describeValue(row.node, text)}</span>
                </>
              )}
            </span>
            {filter && (
              <RowLink to={filter} tabIndex={-1} label="List the entries with this value" icon={<ListFilter />} />
            )}
            {column && (
              <RowLink to={listWith({ column })} tabIndex={tabIndex} label="Show as a column" icon={<Columns3 />} />
            )}
          </div>
        );
      })}
    </div>
  );
}

function RowLink({
  to,
  label,
  icon,
  tabIndex,
}: {
  to: string;
  label: string;
  icon: ReactNode;
  tabIndex: number;
}): ReactNode {
  return (
    <a href={to} tabIndex={tabIndex} aria-label={label} title={label}>
      {icon}
    </a>
  );
}

function describeValue(node: Node, text: string): string {
  const size = node.children?.length;
  if (size === undefined) return shortened(sourceOf(text, node));
  return node.type === 'array' ? `[${counted(size, 'item')}]` : `{${counted(size, 'field')}}`;
}
