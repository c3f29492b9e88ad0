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

/** Tells of the causes that get a dead letter while they have none. A scheduled run has a notice of its own. */
export function deadLetterStatements(store: Store, changes: readonly Change[], ids: FailureIds): Promise<Statement[]> {
  const notices = new Map<string, Notice>();
  for (const { from, to, lastFailure, earlier, schedule } of changes) {
    if (!lastFailure || to.status !== 'pending' || from.status === 'pending' || earlier || schedule) continue;
    const causeId = lastFailure.failure ? ids.causeIdOf(lastFailure.failure) : from.causeId;
    // A replay that fails as before is no news.
    if (causeId === null || notices.has(causeId) || (isReplay(from) && causeId === from.causeId)) continue;
    notices.set(causeId, deadLetters(to.queue, causeId, lastFailure.failure));
  }
  return notifyStatements(store, [...notices.values()]);
}

/** Enters the runs that the moves end in their schedules, with the notices that follow. A replay passes its turn on. */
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
