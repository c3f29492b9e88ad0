import sql, { raw } from 'sql-template-tag';
import { dueAtOf } from '../../../core/jobs/due-time.ts';
import { isPlaced } from '../../../core/jobs/placement.ts';
import { type Column, inputOf, insertInput, integer, named, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { arrivalsStatement } from '../order/arrivals.ts';
import type { NewJob } from './addition.ts';
import { firstLaneOf, GROUP_LANE } from './lanes.ts';

/** Inserts jobs that have consecutive ids, with a live row for each that has not failed already. */
export function insertJobStatements(store: Store, jobs: readonly NewJob[]): Statement[] {
  const now = store.now();
  const waiting = jobs.filter(({ addition }) => !addition.fail);
  const identity = { id: integer<NewJob>((job) => job.id), queue: text<NewJob>((job) => job.addition.queue) };
  const jobRows = inputOf(jobs, {
    ...identity,
    created_at: integer(() => now),
    payload: text((job) => job.payload),
    extras: text((job) => job.extras),
  });
  const liveRows = inputOf(waiting, {
    ...identity,
    lane: integer((job) => laneOfNew(job, now)),
    priority: integer((job) => job.addition.priority),
    due_at: integer((job) => dueAtOf(job.addition, now)),
    size: integer((job) => job.payload.length + (job.extras?.length ?? 0)),
  });
  if (!jobs.some(({ placement }) => isPlaced(placement)))
    return [named('addJobs', insertInput('reprise_jobs', jobRows)), insertInput('reprise_live', liveRows)];

  const { orderPositions } = store.dialect;
  const isOrdered = jobs.some(({ placement }) => placement.orderKey !== null);
  // The jobs take the positions that were just reserved, in the order of their ids.
  const position = isOrdered
    ? sql`case when order_key is not null then ${orderPositions.latest} - (${jobs.at(-1)?.id} - id) end`
    : raw('null');
  const insertPlaced = (table: string, some: readonly NewJob[], columns: readonly Column[]): Statement => {
    const placements = inputOf(some, {
      group_name: text((job) => job.placement.group),
      order_key: text((job) => job.placement.orderKey),
    });
    const input = [...columns, ...placements];
    const names = raw(input.map(({ name }) => name).join(', '));
    return {
      input,
      reusable: true,
      sql: sql`insert into ${raw(table)} (${names}, order_position) select ${names}, ${position} from input`,
    };
  };
  return [
    ...(isOrdered ? [{ sql: orderPositions.reserve(jobs.length), reusable: true }] : []),
    named('addJobs', insertPlaced('reprise_jobs', jobs, jobRows)),
    insertPlaced('reprise_live', waiting, liveRows),
    arrivalsStatement(jobs),
  ];
}

function laneOfNew({ addition, placement }: NewJob, now: number): number {
  const takesTurns = addition.hasGroups && dueAtOf(addition, now) <= now && placement.orderKey === null;
  return takesTurns ? GROUP_LANE : firstLaneOf(addition.priority, placement);
}
