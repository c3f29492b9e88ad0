import sql from 'sql-template-tag';
import type { Sent, TargetState } from '../../../core/bridges/bridge.ts';
import type { SentJob } from '../../../core/bridges/decide-return.ts';
import { groupBy } from '../../../core/group-by.ts';
import { equalsInput, inInput } from '../../lookups.ts';
import { idInput, inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { Change } from '../jobs/change.ts';
import { readStates, STATE_COLUMNS, WITH_STATE } from '../jobs/job-states.ts';
import { originName, saveOriginsStatement } from './origins.ts';

const JOBS_IN_A_ROW = 1000;
const ROWS_IN_A_PAGE = 50;

/** An attempt that was sent: its job, the job's attempts before it, and the other system's id for the message. */
export type SentAttempt = readonly [jobId: number, earlierAttempts: number, messageId?: string];

/** Attempts that were sent together to one target. */
export interface Send {
  readonly id: number;
  readonly attempts: readonly SentAttempt[];
}

/** One queue of another system, as one bridge sends to it. */
export interface Target {
  readonly queue: string;
  readonly target: string;
}

/** Records the attempts that the moves leave settling. */
export async function sendStatements(store: Store, changes: readonly Change[]): Promise<Statement[]> {
  const sent = changes.filter((change): change is Change & { sent: Sent } => change.sent !== undefined);
  const rows = [...groupBy(sent, ({ to, sent }) => `${to.queue}\n${sent.target}`).values()].flatMap((own) =>
    Array.from({ length: Math.ceil(own.length / JOBS_IN_A_ROW) }, (_, index) =>
      own.slice(index * JOBS_IN_A_ROW, (index + 1) * JOBS_IN_A_ROW),
    ),
  );
  let nextId = await store.otherIds.take(rows.length);
  const input = inputOf(rows, {
    id: integer(() => nextId++),
    queue: text(([first]) => first?.to.queue ?? null),
    target: text(([first]) => first?.sent.target ?? null),
    seen_at: integer(() => store.now()),
    jobs: text((own) =>
      JSON.stringify(
        own.map(({ to, sent }) => (sent.id === undefined ? [to.id, to.attempts] : [to.id, to.attempts, sent.id])),
      ),
    ),
  });
  const origins = sent.flatMap(({ to, sent }) =>
    sent.id === undefined ? [] : { queue: to.queue, name: originName('id', sent.id), jobId: to.id },
  );
  return [insertInput('reprise_sends', input), saveOriginsStatement(origins, store.now())];
}

/** The targets that have attempts settling. */
export function readTargets(store: Store, queue: string): Promise<Target[]> {
  return store.rows({ sql: sql`select distinct queue, target from reprise_sends where queue = ${queue}` });
}

/**
 * Applies what was seen of a target, by a request that was made at `askedAt`, to the attempts that were sent before.
 *
 * Whenever the target gets shorter, at least so many messages have left its front. The time since the previous look
 * counts if nothing was ahead then, and the target was consumed at both looks. A target that is not consumed, or was
 * not watched for `longestGapMs`, may have got messages back from its consumers, so its backlog is measured again.
 */
export async function observeTarget(
  store: Store,
  { queue, target }: Target,
  { consumed, backlog }: TargetState,
  askedAt: number,
  longestGapMs: number,
): Promise<void> {
  const earlier = sql`queue = ${queue} and target = ${target} and seen_at < ${askedAt}`;
  if (!consumed) {
    await store.write([{ sql: sql`update reprise_sends set ahead = null where ${earlier} and ahead is not null` }]);
    return;
  }
  const isWatched = sql`ahead is not null and seen_at >= ${askedAt - longestGapMs}`;
  const observe = sql`
    update reprise_sends set
      waited_ms = waited_ms + case when ${isWatched} and ahead = 0 then ${askedAt} - seen_at else 0 end,
      ahead = case
        when not (${isWatched}) then cast(${backlog} as integer)
        when backlog <= ${backlog} then ahead
        when ahead > backlog - ${backlog} then ahead - (backlog - ${backlog})
        else 0 end,
      backlog = ${backlog}, seen_at = ${askedAt}
    where ${earlier}`;
  await store.write([{ sql: observe }]);
}

/** A page of the target's sends after `afterId`. With `waitedMs`, only those that have settled for so long. */
export async function readSends(
  store: Store,
  { queue, target }: Target,
  afterId: number,
  waitedMs = 0,
): Promise<Send[]> {
  const rows = await store.rows<{ id: number; jobs: string }>({
    sql: sql`
      select id, jobs from reprise_sends
      where queue = ${queue} and target = ${target} and id > ${afterId} and waited_ms >= ${waitedMs}
      order by id limit ${ROWS_IN_A_PAGE}`,
  });
  return rows.map(({ id, jobs }) => ({ id, attempts: JSON.parse(jobs) }));
}

/** Stores which attempts of these sends are still settling, and deletes the sends that have none. */
export function updateSendsStatements({ queue, target }: Target, sends: readonly Send[]): Statement[] {
  const ofTarget = sql`queue = ${queue} and target = ${target}`;
  return [
    {
      input: idInput(sends.filter(({ attempts }) => attempts.length === 0).map(({ id }) => id)),
      sql: sql`delete from reprise_sends where ${ofTarget} and ${inInput('id', 'id')}`,
    },
    {
      input: inputOf(
        sends.filter(({ attempts }) => attempts.length > 0),
        { id: integer(({ id }) => id), jobs: text(({ attempts }) => JSON.stringify(attempts)) },
      ),
      sql: sql`update reprise_sends as s set jobs = input.jobs from input where ${ofTarget} and ${equalsInput('s.id', 'id')}`,
    },
  ];
}

/** The current state of those of the jobs that exist. */
export async function readSentJobs(store: Store, ids: readonly number[]): Promise<Map<number, SentJob>> {
  if (ids.length === 0) return new Map();
  const select = sql`
    select j.id, j.queue, l.token, ${STATE_COLUMNS}, j.created_at as "createdAt", l.claimed_at as "claimedAt", j.extras,
      case when l.id is not null and e.id is null then j.payload end as payload
    from input join reprise_jobs j on ${equalsInput('j.id', 'id')} ${WITH_STATE}`;
  return readStates(store, ids, select);
}

/** The tokens of the claims that hold any of the queue's jobs. */
export async function readLeaseTokens(store: Store, queue: string): Promise<number[]> {
  const rows = await store.rows<{ token: number }>({
    sql: sql`select distinct token from reprise_live where token <> 0 and queue = ${queue}`,
  });
  return rows.map(({ token }) => token);
}
