import type { Move } from '../../core/jobs/job-state.ts';
import type { EntryStatus } from '../../core/jobs/status.ts';
import { auditJobsStatement } from '../../store/queries/access/audit-targets.ts';
import {
  type BulkChunk,
  type BulkScope,
  countMovedStatement,
  type Partition,
  readNextChunk,
  takeChunkStatement,
} from '../../store/queries/dlq/bulk-actions.ts';
import { moveStatements } from '../../store/queries/jobs/apply-moves.ts';
import { readEntryStates, readJobStates } from '../../store/queries/jobs/job-states.ts';
import { startSendingStatement } from '../../store/queries/replays/replays.ts';
import { retryOnConflict } from '../../store/retry-on-conflict.ts';
import { rejectOnJoining } from '../replays/reject-on-joining.ts';
import type { Runtime } from '../runtime.ts';
import { allowedMoves } from './decide-actions.ts';

/**
 * Applies the next chunk of the bulk actions in `scope`. Returns the changes, or null if no chunk is
 * left.
 */
export function applyNextChunk(
  runtime: Runtime,
  served: readonly string[],
  scope: BulkScope,
  partition: Partition,
): Promise<Move[] | null> {
  return retryOnConflict(async () => {
    const chunk = await readNextChunk(runtime.store, scope, partition);
    return chunk && applyChunk(runtime, served, chunk);
  });
}

async function applyChunk(runtime: Runtime, served: readonly string[], chunk: BulkChunk): Promise<Move[]> {
  const { action, actor, auditId, statuses } = chunk.plan;
  const read = action.kind === 'undo' ? readJobStates : readEntryStates;
  const states = await read(
    runtime.store,
    chunk.items.map(({ id }) => id),
  );
  const jobs = chunk.items.flatMap(({ id, version }) => {
    const job = states.get(id);
    // A replay or an undo skips an entry that has changed since it matched the filter. Otherwise an entry that someone
    // else has replayed, and that failed again, would be sent twice, and an undo would reverse a later discard.
    const movedSince = (action.kind === 'replayInBulk' || action.kind === 'undo') && job?.version !== version;
    return job && statuses.includes(job.status as EntryStatus) && !movedSince ? [job] : [];
  });
  const allowed = await allowedMoves(runtime, jobs, action, actor);
  const moves =
    action.kind === 'replayInBulk' ? await rejectOnJoining(runtime, served, action.replayId, allowed) : allowed;
  const ids = moves.map(({ from }) => from.id);
  await runtime.store.write([
    takeChunkStatement(chunk),
    ...(await moveStatements(runtime.store, moves)),
    ...(auditId ? [auditJobsStatement(auditId, ids)] : []),
    // The rows that every chunk updates are written last, so that concurrent chunks hold their locks only briefly.
    countMovedStatement(chunk, moves.length),
    ...(action.kind === 'replayInBulk' ? [startSendingStatement(action.replayId)] : []),
  ]);
  return moves;
}
