import sql, { raw } from 'sql-template-tag';
import type { JobState } from '../../../core/jobs/job-state.ts';
import { isPlaced } from '../../../core/jobs/placement.ts';
import { isEntryStatus } from '../../../core/jobs/status.ts';
import type { FailureIds } from '../../../core/stats/rollup-deltas.ts';
import { deleteInput } from '../../delete-input.ts';
import { equalsInput } from '../../lookups.ts';
import { type Column, inputOf, insertInput, integer, named, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { forgetKeysStatements, indexKeysStatements } from '../dlq/search-keys.ts';
import type { Change } from './change.ts';

/**
 * Updates and creates the entries for the moves. An update is a `Conflict` if the entry has changed since it was read.
 * The entry of a job that returns to `queued` is deleted. An undo point is kept until the job leaves `discarded`, or
 * until a new failure replaces it.
 */
export async function entryStatements(store: Store, changes: readonly Change[], ids: FailureIds): Promise<Statement[]> {
  const now = store.now();
  const existing = changes.filter(({ from, to }) => isEntryStatus(from.status) && to.status !== 'queued');
  const requeued = changes.filter(({ from, to }) => isEntryStatus(from.status) && to.status === 'queued');
  const created = changes.filter(({ from, to }) => !isEntryStatus(from.status) && isEntryStatus(to.status));
  // For the columns from `acted_version` on, a null keeps the value that an existing entry has.
  const columns = {
    id: integer<Change>(({ to }) => to.id),
    status: text<Change>(({ to }) => to.status),
    version: integer<Change>(({ to }) => to.version),
    attempts: integer<Change>(({ to }) => to.attempts),
    retries_used: integer<Change>(({ to }) => to.retriesUsed),
    reason: text<Change>(({ to }) => to.reason),
    replay_id: integer<Change>(({ to }) => to.replayId),
    held: integer<Change>(({ to }) => (to.status === 'retrying' && to.dueAt === null ? 1 : 0)),
    changed_at: integer<Change>(() => now),
    undo_point: text<Change>(({ undoPoint }) => (undoPoint ? JSON.stringify(undoPoint) : null)),

    acted_version: integer<Change>(({ to, byOperator }) => (byOperator ? to.version : null)),
    max_retries: integer<Change>(({ maxRetries }) => maxRetries ?? null),
    last_failed_at: integer<Change>(({ lastFailure }) => lastFailure?.at ?? null),
    error_code: text<Change>(({ lastFailure }) => lastFailure?.code ?? null),
    error_id: integer<Change>(({ lastFailure }) => (lastFailure?.failure ? ids.errorIdOf(lastFailure.failure) : null)),
    step: text<Change>(({ lastFailure }) => lastFailure?.failure?.step ?? null),
    cause_id: text<Change>(({ lastFailure }) => (lastFailure?.failure ? ids.causeIdOf(lastFailure.failure) : null)),
    snooze_state: text<Change>(({ from, to }) => to.snoozeState ?? from.snoozeState),
  };
  return [
    {
      mustMatch: true,
      input: inputOf(existing, columns),
      sql: sql`
        update reprise_entries as e set
          status = input.status, version = input.version, attempts = input.attempts, retries_used = input.retries_used,
          reason = input.reason, replay_id = input.replay_id, held = input.held, changed_at = input.changed_at,
          undo_point = case when e.status = input.status and (input.last_failed_at is null or e.undo_point is null)
            then e.undo_point else input.undo_point end,
          acted_version = coalesce(input.acted_version, e.acted_version),
          max_retries = coalesce(input.max_retries, e.max_retries),
          last_failed_at = coalesce(input.last_failed_at, e.last_failed_at),
          error_code = coalesce(input.error_code, e.error_code),
          error_id = coalesce(input.error_id, e.error_id),
          cause_id = coalesce(input.cause_id, e.cause_id),
          snooze_state = coalesce(input.snooze_state, e.snooze_state),
          step = case when input.error_id is null then e.step else input.step end
        from input where ${equalsInput('e.id', 'id')} and e.version = input.version - 1`,
    },
    named(
      'insertEntries',
      (created.some(({ to }) => isPlaced(to)) ? insertWithPlacement : insertInput)(
        'reprise_entries',
        inputOf(created, {
          ...columns,
          queue: text(({ to }) => to.queue),
          first_failed_at: integer(({ to }) => to.firstFailedAt),
          last_failed_at: integer(({ to, lastFailure }) => lastFailure?.at ?? to.firstFailedAt),
          pipeline_id: text(({ facts }) => facts?.pipelineId ?? null),
          event_name: text(({ facts }) => facts?.eventName ?? null),
          event_type: text(({ facts }) => facts?.eventType ?? null),
        }),
      ),
    ),
    ...(await indexKeysStatements(
      store,
      created.map(({ to, facts }) => ({
        id: to.id,
        queue: to.queue,
        keys: facts?.keys ?? {},
        paths: facts?.paths ?? [],
      })),
    )),
    ...(requeued.length > 0
      ? await deleteEntryStatements(
          store,
          requeued.map(({ from }) => from),
        )
      : []),
  ];
}

/** Like `insertInput`, and also copies each job's group, order key and position. */
function insertWithPlacement(table: string, input: readonly Column[]): Statement {
  const names = input.map(({ name }) => name);
  return {
    input,
    sql: sql`
      insert into ${raw(table)} (${raw(names.join(', '))}, group_name, order_key, order_position)
      select ${raw(names.map((name) => `input.${name}`).join(', '))}, j.group_name, j.order_key, j.order_position
      from input join reprise_jobs j on ${equalsInput('j.id', 'id')}`,
  };
}

/** Deletes the jobs' entries, each only if it is still as it was read, and their search keys. */
export async function deleteEntryStatements(store: Store, jobs: readonly JobState[]): Promise<Statement[]> {
  const entries = inputOf(jobs, { id: integer((job) => job.id), version: integer((job) => job.version) });
  return [
    { ...deleteInput(store.dialect, 'reprise_entries', entries), mustMatch: true },
    ...(await forgetKeysStatements(store, entries)),
  ];
}
