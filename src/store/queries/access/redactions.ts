import sql from 'sql-template-tag';
import type { QueueDefinition } from '../../../core/queues/queue-definition.ts';
import { HiddenFields } from '../../../core/redaction/hidden-fields.ts';
import { inInput } from '../../lookups.ts';
import { nameInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** An empty list stops hiding the queue's fields. */
export function saveRedactionStatement(queue: string, paths: readonly string[]): Statement {
  if (paths.length === 0) return { sql: sql`delete from reprise_redactions where queue = ${queue}` };
  return {
    sql: sql`
      insert into reprise_redactions (queue, paths) values (${queue}, ${JSON.stringify(paths)})
      on conflict (queue) do update set paths = excluded.paths`,
  };
}

interface RedactionRow {
  readonly queue: string;
  readonly paths: string;
  readonly definition: string;
  /** One list of search keys that the queue's entries were indexed with, a path on each line. */
  readonly keyPaths: string | null;
}

/** The hidden fields of each queue that has any. */
export async function readHiddenFields(store: Store): Promise<Map<string, HiddenFields>> {
  const rows = await store.rows<RedactionRow>({
    sql: sql`
      select r.queue, r.paths, q.definition, k.paths as "keyPaths" from reprise_redactions r
      join reprise_queues q on q.name = r.queue left join reprise_key_paths k on k.queue = r.queue`,
  });
  const byQueue = new Map<string, HiddenFields>();
  for (const { queue, paths, definition } of rows) {
    const { groups, order, searchKeys }: QueueDefinition = JSON.parse(definition);
    const indexed = rows.flatMap((row) => (row.queue === queue ? (row.keyPaths?.match(/.+/g) ?? []) : []));
    const copied = { group: groups?.by, orderKey: order?.by, searchKeys: [...searchKeys, ...indexed] };
    byQueue.set(queue, new HiddenFields(JSON.parse(paths), copied));
  }
  return byQueue;
}

interface CauseSample {
  readonly id: string;
  readonly queue: string;
  readonly jobId: number | null;
}

export function readCauseSamples(store: Store, ids: readonly string[]): Promise<CauseSample[]> {
  return store.rows({
    input: nameInput(ids),
    sql: sql`select id, queue, sample_job_id as "jobId" from reprise_causes where ${inInput('id', 'name')}`,
  });
}
