import { useMemo } from 'react';
import { formatPath } from '../../../src/core/dlq/condition.ts';
import type { EntryFilter } from '../api/endpoints.ts';
import { useRead } from '../api/use-read.ts';
import { inAnyElement } from './field-filter.ts';
import { parseNodes } from './json-node.ts';
import { openAtFirst, visibleRows } from './tree-rows.ts';
import { usePayloadText } from './use-payload-text.ts';

/**
 * The paths of the top fields of one payload that the filter matches, to suggest in a form. With `anyElement`, positions
 * in lists become `*`.
 */
export function useSampleFields(filter: EntryFilter, { anyElement = false } = {}): string[] {
  const { queue, status } = filter;
  const isQueued = status === 'queued';
  const entry = useRead('GET /admin/dlq', { input: { ...filter, limit: 1 }, enabled: !isQueued }).data?.events[0];
  const job = useRead('GET /admin/jobs', { input: { queue, status, limit: 1 }, enabled: isQueued }).data?.items[0];
  const text = usePayloadText((isQueued ? job : entry)?.id, entry?.version ?? 0).data;
  return useMemo(() => {
    if (text === undefined) return [];
    const root = parseNodes(text);
    const paths = visibleRows(root, openAtFirst(root)).flatMap(({ path, hidden }) => (hidden ? [] : [path]));
    return [...new Set(paths.map((path) => formatPath(anyElement ? inAnyElement(path) : path)))];
  }, [text, anyElement]);
}
