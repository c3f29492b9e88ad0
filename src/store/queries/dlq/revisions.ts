import sql from 'sql-template-tag';
import { readExtras } from '../../../core/jobs/job-extras.ts';
import type { Revision } from '../../../core/jobs/job-view.ts';
import type { PayloadFacts } from '../../../core/jobs/payload-facts.ts';
import { equalsInput, inInput } from '../../lookups.ts';
import { type Column, inputOf, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { EditablePayload } from './editable-payloads.ts';
import { replaceKeysStatements } from './search-keys.ts';

export interface RevisionRow extends Omit<Revision, 'replacedAt'> {
  jobId: number;
  replacedAt: number;
}

/** The earlier payloads of the jobs whose `id` is in the input, oldest first. */
export function revisionRows(input: readonly Column[]): Statement<RevisionRow> {
  return {
    input,
    sql: sql`
      select job_id as "jobId", revision, payload as "payloadText", replaced_at as "replacedAt", replaced_by as "replacedBy", attempts
      from reprise_revisions where ${inInput('job_id', 'id')} order by job_id, revision`,
  };
}

export function toRevision({ jobId: _, replacedAt, ...plain }: RevisionRow): Revision {
  return { ...plain, replacedAt: new Date(replacedAt) };
}

/** One earlier payload of each of these jobs, by job id. */
export async function readRevisions(
  store: Store,
  wanted: readonly { id: number; revision: number }[],
): Promise<Map<number, string>> {
  const rows = await store.rows<{ id: number; payload: string }>({
    input: inputOf(wanted, { id: integer(({ id }) => id), revision: integer(({ revision }) => revision) }),
    sql: sql`
      select r.job_id as id, r.payload
      from input join reprise_revisions r on ${equalsInput('r.job_id', 'id')} and r.revision = input.revision`,
  });
  return new Map(rows.map(({ id, payload }) => [id, payload]));
}

/** A new payload for an entry. */
export interface Edit {
  readonly entry: EditablePayload;
  readonly payload: string;
  readonly facts: PayloadFacts;
  /** The digest of the patch that made it, if one did. */
  readonly patch?: string;
}

/**
 * Gives entries new payloads, and keeps the ones that they had. The statements must follow a move of each entry in the
 * same transaction, because the move checks that the entry is still as it was read.
 */
export function editStatements(store: Store, edits: readonly Edit[], actor: string): Statement[] {
  const id = integer<Edit>(({ entry }) => entry.id);
  const renamed = edits.filter(
    ({ entry, facts }) => entry.eventName !== facts.eventName || entry.eventType !== facts.eventType,
  );
  return [
    {
      input: inputOf(edits, {
        id,
        revision: integer(({ entry }) => readExtras(entry.extras).revision ?? 0),
        attempts: integer(({ entry }) => entry.attempts),
      }),
      sql: sql`
        insert into reprise_revisions (job_id, revision, payload, replaced_at, replaced_by, attempts)
        select j.id, input.revision, j.payload, ${store.now()}, ${actor}, input.attempts
        from input join reprise_jobs j on ${equalsInput('j.id', 'id')}`,
    },
    {
      input: inputOf(edits, { id, payload: text(({ payload }) => payload), extras: text(extrasAfter) }),
      sql: sql`update reprise_jobs as j set payload = input.payload, extras = input.extras from input where ${equalsInput('j.id', 'id')}`,
    },
    {
      input: inputOf(edits.filter(changesSize), { id, size: integer(({ payload }) => payload.length) }),
      sql: sql`update reprise_live as l set size = input.size from input where ${equalsInput('l.id', 'id')}`,
    },
    {
      input: inputOf(renamed, {
        id,
        event_name: text(({ facts }) => facts.eventName),
        event_type: text(({ facts }) => facts.eventType),
      }),
      sql: sql`
        update reprise_entries as e set event_name = input.event_name, event_type = input.event_type
        from input where ${equalsInput('e.id', 'id')}`,
    },
    ...replaceKeysStatements(edits),
    store.keyPaths.statement(
      edits.map(({ entry, facts }) => ({ id: entry.id, queue: entry.queue, paths: facts.paths })),
    ),
  ];
}

/** A live row's size only limits the memory that a claim takes, so a small difference is not worth a write. */
function changesSize({ entry, payload }: Edit): boolean {
  return Math.abs(payload.length - entry.payload.length) > 1024;
}

function extrasAfter({ entry, patch }: Edit): string {
  const extras = readExtras(entry.extras);
  return JSON.stringify({ ...extras, revision: (extras.revision ?? 0) + 1, patch });
}
