import { formatId } from '../core/id.ts';
import { replayFinished, replayHalted } from '../core/notices.ts';
import { type Lot, waitingIn } from '../core/replay-ledger.ts';
import { auditStatement } from '../store/queries/audit.ts';
import { causeRows } from '../store/queries/causes.ts';
import { notifyStatements } from '../store/queries/notify.ts';
import type { StoredReplay } from '../store/queries/replays.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';

/** Records and tells of the causes that a replay has just halted, and of its end. A cancel is no news. */
export async function newsStatements(
  store: Store,
  { id, actor, lots, control }: StoredReplay,
  halted: readonly Lot[],
  ended: boolean,
): Promise<Statement[]> {
  const replayId = formatId('replay', id);
  const causes = await store.rows(causeRows(halted.flatMap(({ causeId }) => causeId ?? [])));
  const errorOf = ({ causeId }: Lot): string | null => causes.find((cause) => cause.id === causeId)?.pattern ?? null;
  const notices = halted.map((lot) => replayHalted(replayId, lot, errorOf(lot)));
  if (ended && control !== 'cancelled') notices.push(replayFinished(replayId, actor, lots));
  const records = await Promise.all(halted.map((lot) => haltRecord(store, replayId, lot)));
  return [...records, ...(await notifyStatements(store, notices))];
}

/** A halt is nobody's action, but without it the audit log would not say why a replay sent less than it took. */
function haltRecord(store: Store, replayId: string, lot: Lot): Promise<Statement> {
  return auditStatement(store, {
    actor: 'reprise',
    action: 'halt_replay',
    outcome: 'done',
    count: waitingIn(lot),
    filter: { queue: lot.queue, causeId: lot.causeId ?? undefined },
    targets: [replayId],
    message: lot.reason ?? undefined,
  });
}
