import { hasContentFilter } from '../core/dlq/content-filter.ts';
import type { ExportedEntry } from '../core/dlq/exported-entry.ts';
import type { ParsedFilter } from '../core/dlq/filter.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Engine } from '../engine/engine.ts';
import { writeAudit } from '../store/queries/access/audit.ts';
import { queuesOfFilter, type ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import { idPages, selectedIdPages } from '../store/queries/dlq/export-entries.ts';
import { countSelected, matchIds } from '../store/queries/dlq/read-selected.ts';
import { exportPages, type UnparsedEntry } from './export-pages.ts';
import { READING, select } from './select.ts';

/** An export that has been audited and is ready to be read. Reading it holds only a few pages in memory. */
export interface Export extends AsyncIterable<ExportedEntry> {
  /** How many entries matched when it began. */
  readonly total: number;
  /** The same entries in pages, with `payloadText` but no `payload`. This is faster. */
  pages(): AsyncIterable<UnparsedEntry[]>;
}

export async function exportEntries(
  { runtime: { store, installationId }, queryBudget }: Engine,
  actor: string,
  filter: ParsedFilter,
  scope?: ResolvedScope,
): Promise<Export> {
  const selection = { ...select(filter, READING), scope };
  const matched = hasContentFilter(selection) ? await matchIds(store, selection) : undefined;
  const total = matched?.length ?? (await countSelected(store, selection));
  const message = (await queryBudget?.refusalOfExport(total)) ?? undefined;
  await writeAudit(store, {
    actor,
    action: 'export',
    outcome: message ? 'refused' : 'done',
    count: total,
    filter,
    queues: queuesOfFilter(filter, scope),
    message,
  });
  if (message) throw new RepriseError('too_large', message);
  const pages = (): AsyncIterable<UnparsedEntry[]> =>
    exportPages(store, installationId, matched ? idPages(store, matched) : selectedIdPages(store, selection));
  return {
    total,
    pages,
    async *[Symbol.asyncIterator]() {
      for await (const page of pages())
        for (const entry of page) yield Object.assign(entry, { payload: JSON.parse(entry.payloadText) });
    },
  };
}
