import { groupsOfIds } from '../../../src/core/dlq/bulk-requests.ts';
import { countEntries } from '../../../src/core/text/counted.ts';
import type { Verb } from '../../../src/dlq/action-schemas.ts';
import { call } from '../api/client.ts';
import type { Reply } from '../api/endpoints.ts';
import { toast } from '../ui/toasts.tsx';
import { DONE, undoAction } from './outcome.ts';
import { reportRetried } from './report-retried.ts';

/** A job, and the version of it that the user saw. */
interface Target {
  id: string;
  if_version?: number;
}

type Result = Reply<'POST /admin/dlq/discard'>['results'][number];

/**
 * Acts on any number of jobs, and tells the user the result, even if one of the requests fails. `queue` is the queue
 * that all the jobs are in, if that is known.
 */
export async function actOnIds(verb: Verb, targets: readonly Target[], queue?: string): Promise<void> {
  const results: Result[] = [];
  try {
    for (const some of groupsOfIds(targets))
      results.push(...(await call(`POST /admin/dlq/${verb}`, { input: { ids: some } })).results);
  } finally {
    const moved = results.filter(({ ok, unchanged }) => ok && !unchanged);
    const what = targets.length === 1 ? String(targets[0]?.id) : countEntries(moved.length);
    if (verb === 'replay' && moved.some(({ status }) => status === 'retrying')) await reportRetried(what, queue);
    else if (moved.length > 0) {
      const discarded = moved.map(({ id, version }) => ({ id, if_version: version }));
      toast(DONE[verb](what), {
        action: verb === 'discard' ? undoAction(() => actOnIds('undo', discarded)) : undefined,
      });
    }
    reportSkipped(verb, targets, results);
  }
}

function reportSkipped(verb: Verb, targets: readonly Target[], results: readonly Result[]): void {
  const left = results.filter(({ ok, unchanged }) => !ok || unchanged);
  if (!left[0]) return;
  const why = left[0].error?.message ?? `${left[0].id} was discarded already.`;
  // The discard is still aborting these attempts. They will end soon, so the undo is offered again.
  const inFlight = new Set(left.filter(({ error }) => error?.code === 'lease_held').map(({ id }) => id));
  const again = verb === 'undo' ? targets.filter(({ id }) => inFlight.has(id)) : [];
  toast(left.length === 1 ? why : `${countEntries(left.length)} were left as they are. The first: ${why}`, {
    tone: 'danger',
    action: again.length > 0 ? undoAction(() => actOnIds('undo', again)) : undefined,
  });
}
