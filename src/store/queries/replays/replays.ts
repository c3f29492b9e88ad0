import sql, { type Sql } from 'sql-template-tag';
import { formatId } from '../../../core/id.ts';
import type { Move } from '../../../core/jobs/job-state.ts';
import { type Rejection, sumRejections } from '../../../core/replays/rejections.ts';
import {
  applyReplayEvents,
  type CauseEvents,
  type CauseProgress,
  type ReplayMove,
  replayEventOf,
} from '../../../core/replays/replay-ledger.ts';
import type { Rerun } from '../../../core/steps/rerun.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { unlessConflict } from '../../retry-on-conflict.ts';
import {
  type Counted,
  idInput,
  inputOf,
  insertInput,
  integer,
  type Statement,
  text,
  totalOf,
} from '../../statement.ts';
import type { Store } from '../../store.ts';

/** What an operator last asked of a replay. */
export type Control = 'running' | 'paused' | 'cancelled';

/** What a bulk replay is started with. */
interface ReplayTerms {
  readonly actor: string;
  /** Entries a second. */
  readonly rate: number;
  readonly canary: number;
  readonly filter: object;
  /** Which steps it runs again, if any. */
  readonly rerun?: Rerun | undefined;
  /** The patch that it applies to each entry before sending it, as JSON. */
  readonly patchText: string | null;
}

/** A bulk replay. Its progress includes all the events recorded so far. */
export interface StoredReplay extends ReplayTerms {
  readonly id: number;
  readonly version: number;
  readonly control: Control;
  readonly createdAt: number;
  readonly endedAt: number | null;
  /** The time at which it may release its next entries. */
  readonly nextAt: number;
  /** 1 while one of its bulk actions is being applied, so that more entries may yet join. */
  readonly filling: number;
  readonly progressByCause: CauseProgress[];
  /** The events that are not yet in the stored ledger. */
  readonly eventIds: readonly number[];
}

export function createReplayStatement(
  store: Store,
  id: number,
  { actor, rate, canary, filter, rerun, patchText }: ReplayTerms,
): Statement {
  const now = store.now();
  return {
    sql: sql`
      insert into reprise_replays (id, sending, actor, rate, canary, filter, rerun, patch, created_at, next_at)
      values (${id}, 1, ${actor}, ${rate}, ${canary}, ${JSON.stringify(filter)}, ${JSON.stringify(rerun) ?? null}, ${patchText}, ${now}, ${now})`,
  };
}

/** Marks a replay as active. It belongs in each transaction that adds entries to the replay. */
export function startSendingStatement(id: number): Statement {
  return { sql: sql`update reprise_replays set sending = 1, ended_at = null, version = version + 1 where id = ${id}` };
}

/**
 * Restarts the replays that get entries back when a discard is undone. A replay may have ended when its entries were
 * discarded.
 */
export function resumeSendingStatements(moves: readonly Move[]): Statement[] {
  const ids = moves
    .filter(({ from, to }) => from.status === 'discarded' && to?.status === 'retrying')
    .flatMap(({ from }) => from.replayId ?? []);
  return [...new Set(ids)].sort((a, b) => a - b).map(startSendingStatement);
}

/** It is a `Conflict` if the replay has been paused, resumed, cancelled or has ended since it was read. */
export function controlStatement({ id, control: before }: StoredReplay, control: Control): Statement {
  return {
    mustMatch: true,
    sql: sql`
      update reprise_replays set control = ${control}, version = version + 1
      where id = ${id} and control = ${before} and sending = 1`,
  };
}

/**
 * Records the moves' effects on bulk replays as new event rows. Workers then do not have to update the replay's own
 * row, or wait for its lock.
 */
export async function replayEventStatement(store: Store, moves: readonly ReplayMove[]): Promise<Statement> {
  const batches = new Map<
    string,
    { replayId: number; queue: string; causeId: string | null; events: string; rejections: Rejection[] }
  >();
  for (const move of moves) {
    const found = replayEventOf(move);
    if (!found) continue;
    const { queue, causeId } = move.from;
    const key = `${found.replayId} ${causeId} ${queue}`;
    const batch = batches.get(key) ?? { replayId: found.replayId, queue, causeId, events: '', rejections: [] };
    batches.set(key, batch);
    batch.events += found.event;
    if (move.rejection !== undefined)
      batch.rejections.push({ reason: move.rejection, count: 1, sampleId: formatId('job', move.from.id) });
  }
  let nextId = await store.otherIds.take(batches.size);
  const input = inputOf([...batches.values()], {
    id: integer(() => nextId++),
    replay_id: integer(({ replayId }) => replayId),
    queue: text(({ queue }) => queue),
    cause_id: text(({ causeId }) => causeId),
    events: text(({ events }) => events),
    rejections: text(({ rejections }) => (rejections.length > 0 ? JSON.stringify(sumRejections(rejections)) : null)),
  });
  return insertInput('reprise_replay_events', input);
}

export function readSendingReplays(store: Store): Promise<StoredReplay[]> {
  return readReplays(store, sql`where sending = 1 order by next_at`);
}

export async function readReplay(store: Store, id: number): Promise<StoredReplay | undefined> {
  return (await readReplays(store, sql`where id = ${id}`))[0];
}

/** The latest replays first, and how many there are. */
export async function readReplayPage(store: Store, limit: number, offset: number): Promise<[StoredReplay[], number]> {
  const counted = await store.rows<Counted>({ sql: sql`select count(*) as total from reprise_replays` });
  return [
    await readReplays(store, sql`order by created_at desc, id desc limit ${limit} offset ${offset}`),
    totalOf(counted),
  ];
}

/**
 * Stores the replay's progress and its next release time, together with the `alongside` statements. Returns false if
 * the replay has changed since it was read, so only one of several competing processes succeeds.
 */
export async function saveReplay(
  store: Store,
  replay: StoredReplay,
  { nextAt, ended, alongside }: { nextAt: number; ended: boolean; alongside: readonly Statement[] },
): Promise<boolean> {
  const { id, version, progressByCause, eventIds } = replay;
  const unchanged = sql`id = ${id} and version = ${version}`;
  const saving = store.write([
    // Lock the row first, so that the later statements all see the same version. Another process often saves first, and
    // each `Conflict` appears as an error in the database's log. So a conflict is raised only when there are
    // `alongside` statements that must be rolled back.
    { mustMatch: alongside.length > 0, sql: sql`update reprise_replays set version = version where ${unchanged}` },
    {
      input: idInput(eventIds),
      sql: sql`delete from reprise_replay_events where ${inInput('id', 'id')} and exists (select 1 from reprise_replays where ${unchanged})`,
    },
    {
      sql: sql`
        update reprise_replays set version = version + 1, ledger = ${JSON.stringify(progressByCause)}, next_at = ${nextAt},
          sending = ${ended ? 0 : 1}, ended_at = ${ended ? store.now() : null}
        where ${unchanged} returning id`,
    },
    ...alongside,
  ]);
  return (await unlessConflict(saving)) && (await saving)[2].length > 0;
}

/**
 * Belongs in each transaction that releases entries. It is a `Conflict` if an operator has paused or cancelled the
 * replay.
 */
export function stillRunningStatement(id: number): Statement {
  return {
    mustMatch: true,
    sql: sql`update reprise_replays set version = version + 1 where id = ${id} and control = 'running'`,
  };
}

async function readReplays(store: Store, which: Sql): Promise<StoredReplay[]> {
  const replays: Statement<
    Omit<StoredReplay, 'filter' | 'rerun' | 'progressByCause' | 'eventIds'> & {
      filter: string;
      rerun: string | null;
      ledger: string;
    }
  > = {
    sql: sql`
      select id, version, control, actor, rate, canary, filter, rerun, patch as "patchText", ledger, created_at as "createdAt", ended_at as "endedAt",
        next_at as "nextAt", case when sending = 1 and exists (
          select 1 from reprise_bulk_chunks c join reprise_bulk_actions a on ${equalsColumn('a.id', 'c.action_id')}
          where a.replay_id = reprise_replays.id
        ) then 1 else 0 end as filling
      from reprise_replays ${which}`,
  };
  const unfolded: Statement<CauseEvents & { id: number; replayId: number }> = {
    sql: sql`select id, replay_id as "replayId", queue, cause_id as "causeId", events, rejections from reprise_replay_events order by id`,
  };
  const [rows, events] = await store.read([replays, unfolded]);
  return rows.map(({ filter, rerun, ledger, ...row }) => {
    const own = events.filter(({ replayId }) => replayId === row.id);
    const progressByCause: CauseProgress[] = JSON.parse(ledger);
    applyReplayEvents(progressByCause, own);
    return {
      ...row,
      filter: JSON.parse(filter),
      rerun: rerun === null ? undefined : JSON.parse(rerun),
      progressByCause,
      eventIds: own.map(({ id }) => id),
    };
  });
}
