import type { ExportedEntry } from '../core/dlq/exported-entry.ts';
import { originOf, readExtras } from '../core/jobs/job-extras.ts';
import { readAhead } from '../core/read-ahead.ts';
import { entryRowsById, exportOnlyRows, toEntry } from '../store/queries/dlq/entry-views.ts';
import { contentRows, toContents } from '../store/queries/jobs/job-contents.ts';
import type { Store } from '../store/store.ts';

/** An exported entry whose payload has not been parsed. */
export type UnparsedEntry = Omit<ExportedEntry, 'payload'>;

/** The entries of each page of ids. The database reads the next page while the caller works on this one. */
export async function* exportPages(
  store: Store,
  installationId: string,
  idPages: AsyncIterable<number[]>,
): AsyncGenerator<UnparsedEntry[]> {
  async function* readPages() {
    for await (const ids of readAhead(idPages))
      yield await store.scan([entryRowsById(ids), exportOnlyRows(ids), ...contentRows(ids)]);
  }
  for await (const [entries, stateRows, ...rows] of readAhead(readPages())) {
    const contents = toContents(...rows, 'export');
    const states = new Map(stateRows.map((state) => [state.id, state]));
    const page: UnparsedEntry[] = [];
    for (const row of entries.sort((a, b) => a.id - b.id)) {
      const found = contents.get(row.id);
      if (!found) continue;
      const { job, content } = found;
      const entry = toEntry(row) as UnparsedEntry;
      entry.createdAt = new Date(job.createdAt);
      Object.assign(entry, content).origin = originOf(installationId, job);
      const { patch } = readExtras(job.extras);
      if (patch) entry.patchDigest = patch;
      const { snoozeState = null, orderPosition = null } = states.get(row.id) ?? {};
      if (snoozeState !== null) entry.snoozeState = snoozeState;
      if (orderPosition !== null) entry.orderPosition = orderPosition;
      page.push(entry);
    }
    yield page;
  }
}
