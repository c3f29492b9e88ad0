import sql from 'sql-template-tag';
import type { CheckedEntry } from '../../../core/dlq/exported-entry.ts';
import { type Identified, originOf } from '../../../core/jobs/job-extras.ts';
import type { Move } from '../../../core/jobs/job-state.ts';
import { importedPosition } from '../../../core/order/imported-position.ts';
import { fromJobStep } from '../../../core/steps/stored-step.ts';
import { inInput } from '../../lookups.ts';
import { idInput, inputOf, insertInput, insertNew, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { moveStatements } from '../jobs/apply-moves.ts';
import { CountDeltas } from '../stats/count-deltas.ts';
import { replaceStepsStatement } from '../steps/steps.ts';

/** An entry to import, with the move that gives it its status and history. */
export interface Arrival extends CheckedEntry {
  readonly id: number;
  readonly move: Move;
}

/**
 * Returns the origins that already exist here, either because the job was imported before or because this installation
 * exported it.
 */
export async function readKnownOrigins(
  store: Store,
  installationId: string,
  origins: readonly string[],
): Promise<Set<string>> {
  const imported: Statement<{ origin: string }> = {
    input: [{ name: 'origin', type: 'text', values: origins }],
    sql: sql`select origin from reprise_imports where ${inInput('origin', 'origin')}`,
  };
  const own: Statement<Identified> = {
    input: idInput(origins.map((origin) => Number(/_(\d{1,15})$/.exec(origin)?.[1] ?? 0))),
    sql: sql`select id, created_at as "createdAt", extras from reprise_jobs where ${inInput('id', 'id')}`,
  };
  const [imports, jobs] = await store.read([imported, own]);
  return new Set([...imports.map(({ origin }) => origin), ...jobs.map((job) => originOf(installationId, job))]);
}

/** Stores the entries. It is a `Conflict` if another import has brought one of them in meanwhile. */
export async function arrivalStatements(store: Store, arrivals: readonly Arrival[]): Promise<Statement[]> {
  const countDeltas = new CountDeltas();
  for (const { entry } of arrivals) countDeltas.add(entry.queue, 'queued', null, 1);
  const revisions = arrivals.flatMap(({ id, entry, payloads }) =>
    entry.revisions.map((earlier, revision) => ({ id, revision, ...earlier, payload: payloads[revision] as string })),
  );
  return [
    insertNew(
      'reprise_imports',
      inputOf(arrivals, { job_id: integer(({ id }) => id), origin: text(({ entry }) => entry.origin) }),
    ),
    insertInput(
      'reprise_jobs',
      inputOf(arrivals, {
        id: integer(({ id }) => id),
        queue: text(({ entry }) => entry.queue),
        group_name: text(({ entry }) => entry.group ?? null),
        order_key: text(({ entry }) => entry.orderKey ?? null),
        order_position: integer(({ entry }) =>
          entry.orderKey ? importedPosition(entry.orderPosition as number) : null,
        ),
        created_at: integer(({ entry }) => entry.createdAt.getTime()),
        payload: text(({ payloads }) => payloads.at(-1) as string),
        extras: text(({ extras }) => extras),
      }),
    ),
    insertInput(
      'reprise_revisions',
      inputOf(revisions, {
        job_id: integer(({ id }) => id),
        revision: integer(({ revision }) => revision),
        payload: text(({ payload }) => payload),
        replaced_at: integer(({ replacedAt }) => replacedAt.getTime()),
        replaced_by: text(({ replacedBy }) => replacedBy),
        attempts: integer(({ attempts }) => attempts),
      }),
    ),
    replaceStepsStatement(
      arrivals.flatMap(({ id, entry }) => entry.steps?.map((step) => ({ jobId: id, step: fromJobStep(step) })) ?? []),
    ),
    await countDeltas.statement(store),
    ...(await moveStatements(
      store,
      arrivals.map(({ move }) => move),
    )),
  ];
}
