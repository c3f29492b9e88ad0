import type { ParsedFilter } from '../core/dlq/filter.ts';
import { formatId } from '../core/id.ts';
import { LIMITS } from '../core/limits.ts';
import { allowedMoves } from '../engine/dlq/decide-actions.ts';
import type { Engine } from '../engine/engine.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { queuesOfFilter, type ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import { readOldest } from '../store/queries/dlq/read-selected.ts';
import { applyMoves } from '../store/queries/jobs/apply-moves.ts';
import { readEntryStates } from '../store/queries/jobs/job-states.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { RetryWaitingResult } from './action-schemas.ts';
import { select } from './select.ts';

/** Makes the longest-waiting retries due now. */
export function retryWaiting(
  engine: Engine,
  actor: string,
  filter: ParsedFilter,
  scope?: ResolvedScope,
): Promise<RetryWaitingResult> {
  const { store } = engine.runtime;
  const chosen = select(filter, { takes: ['retrying'], byDefault: ['retrying'] });
  return retryOnConflict(async () => {
    const selection = { ...chosen, scope, waitingAt: store.now() };
    const { total, items: oldest } = await readOldest(store, selection, LIMITS.retryWaiting);
    const jobs = await readEntryStates(
      store,
      oldest.map(({ id }) => id),
    );
    const moves = await allowedMoves(engine.runtime, [...jobs.values()], { kind: 'retryNow' }, actor);
    const targets = moves.map(({ from }) => formatId('job', from.id));
    const audit = await auditStatement(store, {
      actor,
      action: 'retry_waiting',
      outcome: 'done',
      count: moves.length,
      filter,
      targets,
      queues: queuesOfFilter(filter, scope),
    });
    await applyMoves(store, moves, [audit]);
    engine.moved(moves);
    return { queued: moves.length, remaining: total - oldest.length };
  });
}
