import sql, { join, raw, type Sql } from 'sql-template-tag';
import { includesQueue } from '../../../core/access/scope.ts';
import { ERASED, type ErasedValues } from '../../../core/erasure/erased-values.ts';
import { parseId } from '../../../core/id.ts';
import type { Notice } from '../../../core/notifications/notice.ts';
import { mapJsonStrings } from '../../../core/text/map-json-strings.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { inputOf, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { recordInScope } from '../access/audit.ts';
import type { ResolvedScope } from '../access/resolved-scope.ts';
import { forgetCauses } from '../dlq/cause-upkeep.ts';
import { admitArrivals } from '../order/arrivals.ts';
import { deleteKeysStatement, eraseJobs, type JobKey } from './erase-jobs.ts';
import { replaceTextsStatement, type StoredText, type TextRow } from './stored-texts.ts';

/** What the erased jobs were. */
export interface Erased {
  readonly values: ErasedValues;
  readonly ids: ReadonlySet<number>;
  readonly groups: ReadonlySet<string>;
  /** Nothing outside the caller's scope is changed. */
  readonly scope: ResolvedScope | undefined;
}

/** A patch that no payload passes. A replay that has it leaves its entries pending, and sends none unpatched. */
const ERASED_PATCH = JSON.stringify([{ op: 'test', path: '', value: ERASED }]);

type Erase = (text: string, erased: Erased) => string;

const wholeText: Erase = (text, { values }) => (values.isQuotedIn(text) ? ERASED : text);
const filterValues: Erase = (json, { values }) => values.eraseFromFilter(json);
const groupName: Erase = (name, { values, groups }) => (groups.has(name) || values.isMentionedIn(name) ? '' : name);
const targets: Erase = (json, { values }) => mapJsonStrings(json, (name) => (values.isNamedBy(name) ? ERASED : name));
const patch: Erase = (json, { values }) => (values.isMentionedIn(json) ? ERASED_PATCH : json);
/** Only the fields named `reason` are changed, because the others hold names that Reprise goes by. */
const reasons: Erase = (json, erased) =>
  JSON.stringify(
    JSON.parse(json, (name, value) =>
      name === 'reason' && typeof value === 'string' ? wholeText(value, erased) : value,
    ),
  );

/** The texts that outlive jobs and may quote them or name a person. */
const TEXTS: readonly (StoredText & { readonly erase: Erase })[] = [
  { table: 'reprise_audit_values', keys: ['audit_id'], column: 'filter', erase: filterValues },
  { table: 'reprise_audit_values', keys: ['audit_id'], column: 'targets', erase: targets },
  { table: 'reprise_audit_values', keys: ['audit_id'], column: 'message', erase: wholeText },
  { table: 'reprise_replays', keys: ['id'], column: 'filter', erase: filterValues },
  { table: 'reprise_replays', keys: ['id'], column: 'patch', erase: patch, isVersioned: true },
  { table: 'reprise_replay_events', keys: ['id'], column: 'rejections', erase: reasons },
  { table: 'reprise_replays', keys: ['id'], column: 'ledger', erase: reasons, isVersioned: true },
  { table: 'reprise_gates', keys: ['queue'], column: 'breaker', erase: reasons, isVersioned: true },
  { table: 'reprise_gates', keys: ['queue'], column: 'last_group', erase: groupName },
  { table: 'reprise_groups', keys: ['queue', 'name'], column: 'breaker', erase: reasons },
  { table: 'reprise_bridges', keys: ['queue'], column: 'error', erase: wholeText },
];

/** A text is read again this often, in case another process has rewritten its row in the meantime. */
const MOST_ROUNDS = 10;

/** Deletes what is left of erased jobs, and of the person whom the filter names, outside the jobs' own rows. */
export async function eraseTraces(store: Store, erased: Erased): Promise<void> {
  // New jobs' order keys are listed until they have a head.
  while ((await admitArrivals(store)).hasMore);
  await forgetCauses(store);
  await eraseTexts(store, erased);
  await eraseNamedRows(store, erased);
  await eraseNotifications(store, erased);
}

async function eraseTexts(store: Store, erased: Erased): Promise<void> {
  let texts = TEXTS;
  for (let round = 0; round < MOST_ROUNDS && texts.length > 0; round++) {
    const rows = await store.scan(
      texts.map(
        ({ table, keys, column }): Statement<TextRow> => ({
          sql: sql`
            select ${raw(keys.join(', '))}, ${raw(column)} as text from ${raw(table)}
            where ${raw(column)} <> '' and ${rowInScope(store, table, erased.scope)}`,
        }),
      ),
    );
    const updates = texts.map((stored, index) =>
      replaceTextsStatement(stored, rows[index] ?? [], (text) => (text === ERASED ? text : stored.erase(text, erased))),
    );
    await store.write(updates);
    texts = texts.filter((_, index) => updates[index]?.input?.[0]?.values.length);
  }
}

/** A replay is in a scope if the audit record that started it is. */
function rowInScope(store: Store, table: string, scope: ResolvedScope | undefined): Sql {
  if (!scope) return sql`true`;
  const records = sql`select id from reprise_audit where ${recordInScope(store, scope)}`;
  if (table === 'reprise_audit_values') return sql`audit_id in (${records})`;
  if (table !== 'reprise_replays') return sql`queue in (${scope.selectNames})`;
  return sql`'replay_' || id in (
    select target from reprise_audit_targets where audit_id in (${records} and action = 'replay_matching' and outcome = 'done'))`;
}

/** Deletes the rows whose own name may be the person's: keys that outlived their job, idle groups, and steps' charts. */
async function eraseNamedRows(store: Store, { values, groups, scope }: Erased): Promise<void> {
  type Named = { queue: string; name: string };
  const mayMention = (column: string): Sql => {
    const tests = values.terms.map(
      (term) => sql`${raw(store.dialect.position)}(lower(${raw(column)}), lower(${term})) > 0`,
    );
    return sql`(${join([sql`false`, ...tests], ' or ')})`;
  };
  const [keys, steps, idleGroups] = await store.scan([
    {
      sql: sql`
        select queue, name, job_id as "jobId" from reprise_keys k
        where ${mayMention('name')} and not exists (select 1 from reprise_jobs j where ${equalsColumn('j.id', 'k.job_id')})`,
    } as Statement<JobKey>,
    {
      sql: sql`select distinct queue, name from reprise_rollups where kind = 'step' and ${mayMention('name')}`,
    } as Statement<Named>,
    {
      sql: sql`
        select queue, name, paused from reprise_groups
        where (queue, name) not in (select queue, coalesce(group_name, '') from reprise_live)`,
    } as Statement<Named & { paused: number }>,
  ]);
  const isNamed = ({ name }: Named): boolean => values.isMentionedIn(name);
  const inScope = ({ queue }: Named): boolean => includesQueue(scope ?? {}, queue);
  const inputFor = (rows: readonly Named[]): Statement['input'] =>
    inputOf(rows.filter(inScope), { name: text(({ name }) => name), queue: text(({ queue }) => queue) });
  await store.write([
    deleteKeysStatement(store, keys.filter(isNamed).filter(inScope)),
    {
      input: inputFor(steps.filter(isNamed)),
      sql: sql`delete from reprise_rollups where kind = 'step' and (queue, name) in (select queue, name from input)`,
    },
    {
      // A group stays paused unless it is the person, and keeps its row while it has parked jobs to bring back.
      input: inputFor(idleGroups.filter((group) => isNamed(group) || (groups.has(group.name) && !group.paused))),
      sql: sql`
        delete from reprise_groups where (queue, name) in (select queue, name from input)
          and (queue, name) not in (select queue, coalesce(group_name, '') from reprise_live)`,
    },
  ]);
}

/**
 * Deletes the notifications that quote an erased job. One that has not been sent yet may be the only alert about other
 * jobs too, so it loses only the quotation.
 */
async function eraseNotifications(store: Store, { values, ids, scope }: Erased): Promise<void> {
  const all: Statement<TextRow & { id: number; isWaiting: number | null }> = {
    sql: sql`
      select j.id, j.payload as text, (select 1 from reprise_live l where ${equalsColumn('l.id', 'j.id')}) as "isWaiting"
      from reprise_notifications n join reprise_jobs j on ${equalsColumn('j.id', 'n.job_id')}`,
  };
  const eraseFrom = (json: string): string => {
    const notice: Notice = JSON.parse(json);
    if (!notice.queues.every((queue) => includesQueue(scope ?? {}, queue))) return json;
    const isAboutErased = ids.has(parseId('job', notice.jobId ?? '') ?? 0);
    const isQuotation = (line: string): boolean =>
      values.isQuotedIn(line) || (isAboutErased && /^(Error|Step): /.test(line));
    const isAboutPerson = notice.group !== undefined && values.isMentionedIn(notice.group);
    if (!isAboutPerson && !notice.lines.some(isQuotation)) return json;
    const lines = notice.lines.map((line) => (isQuotation(line) ? ERASED : line));
    return JSON.stringify({ ...notice, lines, ...(isAboutPerson && { group: ERASED, title: ERASED, page: '/' }) });
  };
  const quoting = (await store.scan([all]))[0].filter(({ text }) => eraseFrom(text) !== text);
  await store.write([
    replaceTextsStatement({ table: 'reprise_jobs', keys: ['id'], column: 'payload' }, quoting, eraseFrom),
    {
      input: [
        { name: 'id', type: 'integer', values: quoting.map(({ id }) => id) },
        { name: 'title', type: 'text', values: quoting.map(({ text }) => JSON.parse(eraseFrom(text)).title) },
      ],
      sql: sql`update reprise_notifications as n set title = input.title from input where ${equalsInput('n.job_id', 'id')}`,
    },
  ]);
  const finished = quoting.filter(({ isWaiting }) => !isWaiting).map(({ id }) => id);
  await eraseJobs(store, finished, new Map(), values);
}
