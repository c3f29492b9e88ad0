import { type Move, NO_LEASE } from '../../core/jobs/job-state.ts';
import { auditJobsStatement } from '../../store/queries/access/audit-targets.ts';
import {
  type BulkChunk,
  type BulkScope,
  countMovedStatement,
  keepChunkStatement,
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
 * left. It may apply only a part of the chunk, which then stays for the next call.
 */
export function applyNextChunk(
  runtime: Runtime,
  served: readonly string[],
  scope: BulkScope,
  partition: Partition,
): Promise<Move[] | null> {
  let conflicts = 0;
  return retryOnConflict(async () => {
    const chunk = await readNextChunk(runtime.store, scope, partition);
    // Workers claim queued jobs all the time, and one claim undoes the whole write. So fewer are tried each time.
    const share = chunk?.plan.statuses.includes('queued') ? 4 ** -conflicts++ : 1;
    return chunk && applyChunk(runtime, served, chunk, share);
  });
}

async function applyChunk(
  runtime: Runtime,
  served: readonly string[],
  chunk: BulkChunk,
  share: number,
): Promise<Move[]> {
  const { action, actor, auditId, statuses } = chunk.plan;
  const read = action.kind === 'undo' || statuses.includes('queued') ? readJobStates : readEntryStates;
  const states = await read(
    runtime.store,
    chunk.items.map(({ id }) => id),
  );
  const jobs = chunk.items.flatMap(({ id, version }) => {
    const job = states.get(id);
    // A replay or an undo skips an entry that has changed since it matched the filter. Otherwise an entry that someone
    // else has replayed, and that failed again, would be sent twice, and an undo would reverse a later discard.
    const movedSince = (action.kind === 'replayInBulk' || action.kind === 'undo') && job?.version !== version;
    const isRunning = job?.status === 'queued' && job.token !== NO_LEASE;
    return job && statuses.includes(job.status) && !movedSince && !isRunning ? [job] : [];
  });
  const tried = jobs.slice(0, Math.ceil(jobs.length * share));
  const allowed = await allowedMoves(runtime, tried, action, actor);
  const moves =
    action.kind === 'replayInBulk' ? await rejectOnJoining(runtime, served, action.replayId, allowed) : allowed;
  const ids = moves.map(({ from }) => from.id);
  await runtime.store.write([
    tried.length === jobs.length ? takeChunkStatement(chunk) : keepChunkStatement(chunk),
    ...(await moveStatements(runtime.store, moves)),
    ...(auditId ? [auditJobsStatement(auditId, ids)] : []),
    // The rows that every chunk updates are written last, so that concurrent chunks hold their locks only briefly.
    countMovedStatement(chunk, moves.length),
    ...(action.kind === 'replayInBulk' ? [startSendingStatement(action.replayId)] : []),
  ]);
  return moves;
}
