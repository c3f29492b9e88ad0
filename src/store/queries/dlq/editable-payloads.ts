import sql from 'sql-template-tag';
import { equalsColumn, equalsInput, inInput } from '../../lookups.ts';
import { idInput } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** An entry's latest payload, with all else that an edit replaces. */
export interface EditablePayload {
  readonly id: number;
  readonly queue: string;
  readonly attempts: number;
  readonly createdAt: number;
  readonly payload: string;
  readonly extras: string | null;
  readonly eventName: string | null;
  readonly eventType: string | null;
  /** The stored search keys as JSON, and the segment of the index that they are in. */
  readonly keys: string | null;
  readonly segment: number | null;
}

/** A payload up to this size is read at once. A larger one is read only if it fits in `MOST_BYTES`. */
const SMALL_BYTES = 4096;
const MOST_BYTES = 8 * 1024 * 1024;

/**
 * Reads entries in the order of `ids`, and stops when their payloads are too large to hold together. `covered` is the
 * number of ids that it got through, which is at least one. An id that names no entry is left out.
 */
export async function readEditablePayloads(
  store: Store,
  ids: readonly number[],
): Promise<{ entries: EditablePayload[]; covered: number }> {
  const rows = await store.rows<Omit<EditablePayload, 'payload'> & { size: number; payload: string | null }>({
    input: idInput(ids),
    sql: sql`
      select e.id, e.queue, e.attempts, j.created_at as "createdAt", j.extras, octet_length(j.payload) as size,
        case when octet_length(j.payload) <= ${SMALL_BYTES} then j.payload end as payload,
        e.event_name as "eventName", e.event_type as "eventType", k.keys, k.segment
      from input join reprise_entries e on ${equalsInput('e.id', 'id')} join reprise_jobs j on ${equalsColumn('j.id', 'e.id')}
        left join reprise_search_keys k on ${equalsColumn('k.id', 'e.id')}`,
  });
  const byId = new Map(rows.map((row) => [row.id, row]));
  const taken: typeof rows = [];
  let covered = 0;
  for (let bytes = 0; covered < ids.length && bytes < MOST_BYTES; covered++) {
    const row = byId.get(ids[covered] as number);
    if (row) taken.push(row);
    bytes += row?.size ?? 0;
  }
  const large = taken.filter(({ payload }) => payload === null).map(({ id }) => id);
  if (large.length > 0) {
    const payloads = await store.rows<{ id: number; payload: string }>({
      input: idInput(large),
      sql: sql`select id, payload from reprise_jobs where ${inInput('id', 'id')}`,
    });
    for (const { id, payload } of payloads) Object.assign(byId.get(id) ?? {}, { payload });
  }
  return { entries: taken.filter((row): row is typeof row & { payload: string } => row.payload !== null), covered };
}

/** Reads all the entries, a part at a time. */
export async function* editablePayloadsOf(store: Store, ids: readonly number[]): AsyncGenerator<EditablePayload> {
  for (let start = 0; start < ids.length; ) {
    const { entries, covered } = await readEditablePayloads(store, ids.slice(start));
    yield* entries;
    start += covered;
  }
}
