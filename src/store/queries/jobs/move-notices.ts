import { isReplay } from '../../../core/jobs/job-state.ts';
import type { Notice } from '../../../core/notifications/notice.ts';
import { deadLetters } from '../../../core/notifications/notices.ts';
import { afterFailure, afterRunOfDeleted, afterSuccess, endOfRun } from '../../../core/schedules/run-outcomes.ts';
import type { FailureIds } from '../../../core/stats/rollup-deltas.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { notifyStatements } from '../notifications/notify.ts';
import { endRunStatement, wakeNextReplayStatement } from '../schedules/runs.ts';
import { readSchedulesOfRuns, saveScheduleStatement } from '../schedules/schedules.ts';
import type { Change } from './change.ts';

/**
 * Notifies about each cause that gets a dead letter when it had none. Runs of schedules are skipped, because they have
 * their own notification.
 */
export function deadLetterStatements(store: Store, changes: readonly Change[], ids: FailureIds): Promise<Statement[]> {
  const notices = new Map<string, Notice>();
  for (const { from, to, lastFailure, earlier, schedule } of changes) {
    if (!lastFailure || to.status !== 'pending' || from.status === 'pending' || earlier || schedule) continue;
    const causeId = lastFailure.failure ? ids.causeIdOf(lastFailure.failure) : from.causeId;
    // Do not notify about a replay that fails with the same cause as before.
    if (causeId === null || notices.has(causeId) || (isReplay(from) && causeId === from.causeId)) continue;
    notices.set(causeId, deadLetters(to.queue, causeId, lastFailure.failure));
  }
  return notifyStatements(store, [...notices.values()]);
}

/**
 * Updates the schedules whose runs the moves end, and adds the resulting notifications. When a replayed run ends, the
 * schedule's next waiting replay becomes due.
 */
export async function runEndStatements(store: Store, changes: readonly Change[]): Promise<Statement[]> {
  const runs = changes.filter(({ schedule }) => schedule !== undefined);
  if (runs.length === 0) return [];
  const ends = runs.filter(endOfRun);
  const replays = runs.filter(({ from, to }) => isReplay(from) && to.dueAt === null);
  const statements = schedulesOf(replays).map((name) => wakeNextReplayStatement(name, store.now()));
  const { schedules, ownIds } = await readSchedulesOfRuns(
    store,
    ends.map(({ schedule = '', to: { id } }) => ({ schedule, id })),
  );
  for (const from of schedules) {
    let state = from;
    const notices: Notice[] = [];
    const lines: Statement[] = [];
    for (const change of ends.filter(({ schedule }) => schedule === from.name)) {
      const { id: jobId, queue, attempts } = change.to;
      const run = { jobId, queue, attempts, failure: change.lastFailure?.failure ?? null };
      const outcome = endOfRun(change) ?? 'failed';
      const afterRun = outcome === 'succeeded' ? afterSuccess : afterFailure;
      const step = ownIds.has(jobId) ? afterRun(state, run) : afterRunOfDeleted(state, run, outcome);
      state = step.to;
      notices.push(...step.notices);
      lines.push(endRunStatement(from.name, jobId, outcome));
    }
    statements.push(saveScheduleStatement(state), ...lines, ...(await notifyStatements(store, notices, from.notify)));
  }
  return statements;
}

function schedulesOf(runs: readonly Change[]): string[] {
  return [...new Set(runs.flatMap(({ schedule }) => schedule ?? []))];
}
