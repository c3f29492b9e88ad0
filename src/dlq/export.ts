import { hasContentFilter } from '../core/dlq/content-filter.ts';
import type { ExportedEntry } from '../core/dlq/exported-entry.ts';
import type { ParsedFilter } from '../core/dlq/filter.ts';
import { originOf, readExtras } from '../core/jobs/job-extras.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Engine } from '../engine/engine.ts';
import { writeAudit } from '../store/queries/access/audit.ts';
import { queuesOfFilter, type ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import { exportOnlyRows } from '../store/queries/dlq/entry-views.ts';
import { idPages, selectedIdPages } from '../store/queries/dlq/export-entries.ts';
import { countSelected, matchIds } from '../store/queries/dlq/read-selected.ts';
import { findEntries } from './search.ts';
import { READING, select } from './select.ts';

/** An export that has been audited and is ready to be read. Reading it holds only one page in memory. */
export interface Export extends AsyncIterable<ExportedEntry> {
  /** How many entries matched when it began. */
  readonly total: number;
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
  return {
    total,
    async *[Symbol.asyncIterator]() {
      for await (const ids of matched ? idPages(store, matched) : selectedIdPages(store, selection)) {
        const [entries, stateRows] = await Promise.all([
          findEntries(store, ids, 'scan'),
          store.rows(exportOnlyRows(ids)),
        ]);
        const states = new Map(
          stateRows.map(({ id, snoozeState, orderPosition }) => [
            id,
            { ...(snoozeState !== null && { snoozeState }), ...(orderPosition !== null && { orderPosition }) },
          ]),
        );
        for (const { job, entry } of entries) {
          const patchDigest = readExtras(job.extras).patch;
          const origin = originOf(installationId, job);
          yield Object.assign(entry, patchDigest ? { origin, patchDigest } : { origin }, states.get(job.id));
        }
      }
    },
  };
}
