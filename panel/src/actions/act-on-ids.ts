import { groupsOfIds } from '../../../src/core/bulk-requests.ts';
import { countEntries } from '../../../src/core/counted.ts';
import type { Verb } from '../../../src/dlq/action-schemas.ts';
import { call } from '../api/client.ts';
import type { Reply } from '../api/endpoints.ts';
import { toast } from '../ui/toasts.tsx';
import { DONE, undoAction } from './outcome.ts';

/** Acts on any number of jobs, and tells the user what came of it, even if a later request fails. */
export async function actOnIds(verb: Verb, ids: readonly string[]): Promise<void> {
  const results: Reply<'POST /admin/dlq/discard'>['results'] = [];
  try {
    for (const some of groupsOfIds(ids))
      results.push(...(await call(`POST /admin/dlq/${verb}`, { input: { ids: some } })).results);
  } finally {
    const moved = results.filter(({ ok, unchanged }) => ok && !unchanged).map(({ id }) => id);
    const left = results.filter(({ ok, unchanged }) => !ok || unchanged);
    if (moved.length > 0) {
      toast(DONE[verb](ids.length === 1 ? String(ids[0]) : countEntries(moved.length)), {
        action: verb === 'discard' ? undoAction(() => actOnIds('restore', moved)) : undefined,
      });
    }
    if (left[0]) {
      const why = left[0].error?.message ?? `${left[0].id} was discarded already.`;
      toast(left.length === 1 ? why : `${countEntries(left.length)} were left as they are. The first: ${why}`, {
        tone: 'danger',
      });
    }
  }
}
