import { formatId } from '../../core/id.ts';
import { replayFinished, replayHalted } from '../../core/notifications/notices.ts';
import { type CauseProgress, waitingIn } from '../../core/replays/replay-ledger.ts';
import { auditStatement } from '../../store/queries/access/audit.ts';
import { causeRows } from '../../store/queries/dlq/causes.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import type { StoredReplay } from '../../store/queries/replays/replays.ts';
import type { Statement } from '../../store/statement.ts';
import type { Store } from '../../store/store.ts';

/**
 * Builds the audit records and notifications for the causes that a replay has just halted, and the notification for its
 * end. The end of a cancelled replay is not notified.
 */
export async function replayNoticeStatements(
  store: Store,
  { id, actor, progressByCause, control }: StoredReplay,
  halted: readonly CauseProgress[],
  ended: boolean,
): Promise<Statement[]> {
  const replayId = formatId('replay', id);
  const causes = await store.rows(causeRows(halted.flatMap(({ causeId }) => causeId ?? [])));
  const errorOf = ({ causeId }: CauseProgress): string | null =>
    causes.find((cause) => cause.id === causeId)?.pattern ?? null;
  const notices = halted.map((progress) => replayHalted(replayId, progress, errorOf(progress)));
  if (ended && control !== 'cancelled') notices.push(replayFinished(replayId, actor, progressByCause));
  const records = await Promise.all(halted.map((progress) => haltRecord(store, replayId, progress)));
  return [...records, ...(await notifyStatements(store, notices))];
}

/**
 * No operator asks for a halt, but it is audited so that the log explains why a replay did not send all its entries.
 */
function haltRecord(store: Store, replayId: string, progress: CauseProgress): Promise<Statement> {
  return auditStatement(store, {
    actor: 'reprise',
    action: 'halt_replay',
    outcome: 'done',
    count: waitingIn(progress),
    filter: { queue: progress.queue, causeId: progress.causeId ?? undefined },
    targets: [replayId],
    message: progress.reason ?? undefined,
  });
}
