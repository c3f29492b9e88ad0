import type { Failure } from '../../core/failure.ts';
import type { AttemptRecord } from '../../core/job-state.ts';
import { inputOf, insertInput, integer, type Statement, text } from '../statement.ts';
import type { Store } from '../store.ts';
import type { Change } from './apply-moves.ts';

type Attempted = Change & { readonly attempt: AttemptRecord };

/** Appends the moves' attempts, their errors, and the list of plain successes. Gives each new failure its id. */
export async function historyStatements(store: Store, changes: readonly Change[]): Promise<Statement[]> {
  const attempted = changes.filter((change): change is Attempted => change.attempt !== undefined);
  const uses = new Map<Failure, number>();
  for (const { attempt } of attempted) {
    if (attempt.failure) uses.set(attempt.failure, (uses.get(attempt.failure) ?? 0) + 1);
  }
  const { failureIds } = store;
  const unseen = [...uses.keys()].filter((failure) => !failureIds.has(failure));
  let nextId = await store.otherIds.take(unseen.length);
  // Another batch may have met the same failure while this one waited for ids.
  for (const failure of unseen) if (!failureIds.has(failure)) failureIds.set(failure, nextId++);

  // In the order of their ids, so that two batches cannot wait for each other's rows.
  const idOf = (failure: Failure): number => failureIds.get(failure) ?? 0;
  const errors = inputOf(
    [...uses].sort(([a], [b]) => idOf(a) - idOf(b)),
    {
      id: integer(([failure]) => idOf(failure)),
      refs: integer(([, count]) => count),
      code: text(([failure]) => failure.code),
      detail: text(([failure]) => failure.detail),
      step: text(([failure]) => failure.step),
      message: text(([failure]) => failure.message),
      stack: text(([failure]) => failure.stack),
    },
  );
  const attempts = inputOf(attempted, {
    job_id: integer(({ to }) => to.id),
    number: integer(({ to }) => to.attempts),
    started_at: integer(({ attempt }) => attempt.startedAt),
    duration_ms: integer(({ attempt }) => attempt.durationMs),
    outcome: text(({ attempt }) => attempt.outcome),
    actor: text(({ from }) => from.actor),
    error_id: integer(({ attempt }) => (attempt.failure && failureIds.get(attempt.failure)) ?? null),
    notes: text(({ attempt }) => attempt.notes),
  });
  return [
    insertInput('reprise_errors', errors, 'on conflict (id) do update set refs = reprise_errors.refs + excluded.refs'),
    insertInput('reprise_attempts', attempts),
    successStatement(store, attempted),
  ];
}

function successStatement(store: Store, attempted: readonly Attempted[]): Statement {
  const byQueue = new Map<string, number[]>();
  for (const { to } of attempted) {
    if (to.status !== 'succeeded') continue;
    const ids = byQueue.get(to.queue);
    if (ids) ids.push(to.id);
    else byQueue.set(to.queue, [to.id]);
  }
  const input = inputOf([...byQueue], {
    queue: text(([queue]) => queue),
    at: integer(() => store.now()),
    first_id: integer(([, ids]) => ids[0] ?? null),
    ids: text(([, ids]) => JSON.stringify(ids)),
  });
  return insertInput('reprise_successes', input);
}
