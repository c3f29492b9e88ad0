import { groupBy } from '../../../core/group-by.ts';
import type { Failure } from '../../../core/jobs/failure.ts';
import type { AttemptRecord } from '../../../core/jobs/job-state.ts';
import type { FailureIds } from '../../../core/stats/rollup-deltas.ts';
import { inputOf, insertInput, integer, named, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { Change } from './change.ts';

/** One row of history. */
interface AttemptRow {
  readonly jobId: number;
  readonly number: number;
  readonly actor: string | null;
  readonly attempt: AttemptRecord;
}

/**
 * Builds the statements that record the moves' attempts, errors and first-time successes. It also returns the ids given
 * to the failures.
 */
export async function recordHistory(
  store: Store,
  changes: readonly Change[],
): Promise<{ statements: Statement[]; ids: FailureIds }> {
  const rows = attemptRowsOf(changes);
  const uses = countFailures(rows);
  const ids = await identify(store, uses);

  // Write the errors in the order of their ids, so that two batches cannot deadlock.
  const errors = inputOf(
    [...uses].sort(([a], [b]) => ids.errorIdOf(a) - ids.errorIdOf(b)),
    {
      id: integer(([failure]) => ids.errorIdOf(failure)),
      refs: integer(([, count]) => count),
      code: text(([failure]) => failure.code),
      detail: text(([failure]) => failure.detail),
      step: text(([failure]) => failure.step),
      message: text(([failure]) => failure.message),
      stack: text(([failure]) => failure.stack),
    },
  );
  const attempts = inputOf(rows, {
    job_id: integer(({ jobId }) => jobId),
    number: integer(({ number }) => number),
    started_at: integer(({ attempt }) => attempt.startedAt),
    duration_ms: integer(({ attempt }) => attempt.durationMs),
    outcome: text(({ attempt }) => attempt.outcome),
    actor: text(({ actor }) => actor),
    error_id: integer(({ attempt }) => attempt.failure && ids.errorIdOf(attempt.failure)),
    notes: text(({ attempt }) => attempt.notes),
  });
  const statements = [
    insertInput('reprise_errors', errors, 'on conflict (id) do update set refs = reprise_errors.refs + excluded.refs'),
    named('insertAttempts', insertInput('reprise_attempts', attempts)),
    successStatement(store, changes),
  ];
  return { statements, ids };
}

function attemptRowsOf(changes: readonly Change[]): AttemptRow[] {
  const rows: AttemptRow[] = [];
  for (const { from, to, attempt, earlier } of changes) {
    if (earlier) for (const [index, past] of earlier.entries()) rows.push({ jobId: to.id, number: index + 1, ...past });
    if (attempt) rows.push({ jobId: to.id, number: to.attempts, actor: from.actor, attempt });
  }
  return rows;
}

function countFailures(rows: readonly AttemptRow[]): Map<Failure, number> {
  const uses = new Map<Failure, number>();
  for (const { attempt } of rows) if (attempt.failure) uses.set(attempt.failure, (uses.get(attempt.failure) ?? 0) + 1);
  return uses;
}

async function identify(store: Store, uses: ReadonlyMap<Failure, number>): Promise<FailureIds> {
  const failures = [...uses.keys()];
  const { failureIds } = store;
  const unseen = failures.filter((failure) => !failureIds.has(failure));
  let nextId = await store.otherIds.take(unseen.length);
  // Another batch may have met the same failure while this one waited for ids.
  for (const failure of unseen) if (!failureIds.has(failure)) failureIds.set(failure, nextId++);
  const places = await store.causes.place(uses);
  return {
    errorIdOf: (failure) => failureIds.get(failure) ?? 0,
    causeIdOf: ({ cause }) => places.get(cause.id) ?? cause.id,
  };
}

function successStatement(store: Store, changes: readonly Change[]): Statement {
  const byQueue = groupBy(
    changes.filter(({ to }) => to.status === 'succeeded'),
    ({ to }) => to.queue,
  );
  const input = inputOf([...byQueue], {
    queue: text(([queue]) => queue),
    at: integer(() => store.now()),
    first_id: integer(([, own]) => own[0]?.to.id ?? null),
    ids: text(([, own]) => JSON.stringify(own.map(({ to }) => to.id))),
  });
  return insertInput('reprise_successes', input);
}
