import sql, { join, raw, type Sql } from 'sql-template-tag';
import { containsText } from '../../../core/erasure/contains-text.ts';
import type { EraseFilter } from '../../../core/erasure/erase-request.ts';
import { parseId } from '../../../core/id.ts';
import { readPayloadFacts } from '../../../core/jobs/payload-facts.ts';
import { ENTRY_STATUSES } from '../../../core/jobs/status.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { idInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { ResolvedScope } from '../access/resolved-scope.ts';
import { ContentScan, type Source } from '../dlq/content-scan.ts';
import { entryConditions, entryHits, placementConditions, queueConditions } from '../dlq/entry-filter.ts';
import { jobIdList } from '../dlq/job-id-list.ts';
import { STORED_STATUS, WITH_STATE } from '../jobs/job-states.ts';
import { readQueues } from '../queues/queues.ts';

// Only entries have stored search keys. An erasure must find every job, so it reads the keys from the payloads. It also
// tests the payloads that edits have replaced, since those are deleted only with their job.

/** A filter, and the caller's scope if it has one. */
export type ScopedFilter = EraseFilter & { readonly scope?: ResolvedScope };

/** A job that an erasure takes. */
export interface ErasureMatch {
  readonly id: number;
  readonly queue: string;
  /** The token of its lease, if it is running. */
  readonly token: number | null;
  readonly size: number;
  /** 1 if `q` is its id, or one of its stored search keys. */
  readonly isHit: number;
}

/** The limits of one read of payloads. */
const READ_JOBS = 2000;
const READ_BYTES = 4 * 1024 * 1024;

/** Finds the jobs in every status that match. `mentions` has the ids of those that only contain the text of `q`. */
export async function matchForErasure(
  store: Store,
  filter: ScopedFilter,
): Promise<{ matches: ErasureMatch[]; mentions: number[] }> {
  const matches = new Map<number, ErasureMatch>();
  const mentions = new Set<number>();
  const latest: Statement<{ revision: number | null }> = {
    sql: sql`select max(revision) as revision from reprise_revisions`,
  };
  const [[edited]] = await store.scan([latest]);
  const versions = [raw('reprise_jobs j')];
  for (let revision = 0; revision <= (edited?.revision ?? -1); revision++) versions.push(jobsAtRevision(revision));
  for (const jobs of versions) {
    const candidates: ErasureMatch[] = [];
    const scan = new ContentScan<ErasureMatch>(store, filter, (match) => candidates.push(match));
    await scan.all(sourceOf(store, jobs, filter));
    const unmatched = candidates.filter(({ id }) => !matches.has(id));
    for (const match of await withPayloadFacts(store, jobs, filter, unmatched, mentions)) matches.set(match.id, match);
  }
  return { matches: [...matches.values()], mentions: [...mentions].filter((id) => !matches.has(id)) };
}

function jobsAtRevision(revision: number): Sql {
  return sql`(
    select v.job_id as id, o.queue, o.created_at, o.group_name, o.order_key, o.extras, v.payload
    from reprise_revisions v join reprise_jobs o on ${equalsColumn('o.id', 'v.job_id')} where v.revision = ${revision}) j`;
}

function sourceOf(store: Store, jobs: Sql, filter: ScopedFilter): Source {
  const { q, ids, status = 'all', running, from, to, timeField = 'last_failed_at', causeId } = filter;
  const { errorCode, reason, step, replayId, everInReplay, auditId, everInAudit } = filter;
  const ofEntry = { errorCode, reason, step, replayId, everInReplay, auditId, everInAudit, statuses: ENTRY_STATUSES };
  const time = raw(`coalesce(e.${timeField}, j.created_at)`);
  const position = raw(store.dialect.position);
  const isHit =
    q === undefined ? sql`false` : sql`(j.id = ${parseId('job', q) ?? 0} or j.id in (${entryHits(store, q)}))`;
  const shownStatus = sql`case when e.id is null and l.token <> 0 then 'running' else ${STORED_STATUS} end`;
  return {
    lead: { table: 'reprise_jobs', alias: 'j' },
    from: sql`${jobs} ${WITH_STATE}`,
    conditions: [
      // A payload with a backslash may hold the text in an escaped form, and a message may hold it as bytes.
      q !== undefined &&
        sql`(${position}(lower(j.payload), lower(${q})) > 0 or ${position}(j.payload, ${'\\'}) > 0 or ${isHit}
          or j.extras like '%"message":%' or j.extras like '%"encoding":%')`,
      status !== 'all' && sql`${shownStatus} in (${join([...status])})`,
      ids && sql`j.id in (${jobIdList(ids)})`,
      ...queueConditions({ ...filter, statuses: ENTRY_STATUSES }, 'j'),
      ...placementConditions(filter, 'j'),
      ...entryConditions(ofEntry),
      causeId !== undefined && sql`e.cause_id = ${causeId}`,
      running !== undefined && sql`coalesce(l.token, 0) ${raw(running ? '<>' : '=')} 0`,
      from && sql`${time} >= ${from.getTime()}`,
      to && sql`${time} < ${to.getTime()}`,
    ],
    columns: sql`j.queue, l.token, octet_length(j.payload) as size, case when ${isHit} then 1 else 0 end as "isHit"`,
  };
}

/** The candidates that also meet the filters on what is read from a payload. */
async function withPayloadFacts(
  store: Store,
  jobs: Sql,
  { q, eventName, eventType, pipelineId }: EraseFilter,
  candidates: readonly ErasureMatch[],
  mentions: Set<number>,
): Promise<readonly ErasureMatch[]> {
  const labels = Object.entries({ eventName, eventType, pipelineId }).filter(([, value]) => value !== undefined);
  if (candidates.length === 0 || (q === undefined && labels.length === 0)) return candidates;
  const searchKeys = new Map((await readQueues(store)).map(({ name, definition }) => [name, definition.searchKeys]));
  const isDecided = ({ isHit }: ErasureMatch): boolean => isHit === 1 && labels.length === 0;
  const matches = candidates.filter(isDecided);
  for (const batch of inBatches(candidates.filter((candidate) => !isDecided(candidate)))) {
    const byId = new Map(batch.map((candidate) => [candidate.id, candidate]));
    const payloads: Statement<{ id: number; payload: string; extras: string | null }> = {
      input: idInput([...byId.keys()]),
      sql: sql`select j.id, j.payload, j.extras from ${jobs} where ${inInput('j.id', 'id')}`,
    };
    for (const { id, payload, extras } of (await store.lookUp([payloads]))[0]) {
      const candidate = byId.get(id) as ErasureMatch;
      const facts = readPayloadFacts(payload, searchKeys.get(candidate.queue) ?? [], extras);
      if (labels.some(([name, value]) => facts[name as keyof typeof facts] !== value)) continue;
      if (q === undefined || candidate.isHit || Object.values(facts.keys).includes(q)) matches.push(candidate);
      else if (containsText({ payload, extras }, q)) mentions.add(id);
    }
  }
  return matches;
}

/** Divides the jobs into batches whose payloads fit in memory. */
export function inBatches(jobs: readonly ErasureMatch[], mostJobs: number = READ_JOBS): ErasureMatch[][] {
  const batches: ErasureMatch[][] = [];
  let bytes = READ_BYTES;
  for (const job of jobs) {
    if (bytes >= READ_BYTES || batches.at(-1)?.length === mostJobs) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(job);
    bytes += job.size;
  }
  return batches;
}
