import sql, { raw, type Sql } from 'sql-template-tag';
import { isSettling } from '../../../core/bridges/settling.ts';
import { PRIORITY } from '../../../core/jobs/job-state.ts';
import type { Placement } from '../../../core/jobs/placement.ts';
import { isSuspect } from '../../../core/jobs/suspects.ts';
import type { Change } from './change.ts';

/**
 * A lane is a part of a queue in which jobs wait in order of due time. There is one for each priority, and ordinary
 * claims read them in this order.
 */
export const ORDINARY_LANES: readonly number[] = Object.values(PRIORITY);

/** The lane for jobs that may have crashed their worker. Ordinary claims do not read it. */
export const SUSPECT_LANE = 9;

/** On a queue with groups, the lane for due jobs. They wait there by group, and within a group by priority. */
export const GROUP_LANE = 10;

/** The lane for due jobs whose group is held, while they would be in the way of other groups. */
export const PARKED_LANE = 11;

/** The lane for jobs that a bridge has sent, and that wait for their outcome. No claim reads it. */
export const SETTLING_LANE = 12;

export const GROUP_LANES: readonly number[] = [GROUP_LANE, PARKED_LANE];

/** With `token < 1`, this is the condition of the index `reprise_live_groups`, whose text must be the same. */
export const IN_GROUP_LANES: Sql = raw('lane / 2 = 5');

/** Added to the lane of an order key's head while a dead letter blocks it. No claim reads the resulting lanes. */
export const BLOCKED = 20;

/** Added to the lane of a job that waits behind the head of its order key. No claim reads the resulting lanes. */
export const BEHIND: number = 2 * BLOCKED;

const CLAIMABLE_LANES = [...ORDINARY_LANES, SUSPECT_LANE];
const LOWEST_LANE = Math.min(...CLAIMABLE_LANES);

/** The list of these lanes with each of the offsets added, for `lane in (…)`. */
export function laneList(lanes: readonly number[], offsets: readonly number[]): Sql {
  return raw(offsets.flatMap((offset) => lanes.map((lane) => lane + offset)).join(', '));
}

/**
 * Whether the live row `l` is a blocked head. It is a range, because PostgreSQL may read the queue's whole index for a
 * list of lanes whose rows must come in order.
 */
export const IS_BLOCKED: Sql = raw(`l.lane between ${LOWEST_LANE + BLOCKED} and ${SUSPECT_LANE + BLOCKED}`);

export const EVERY_LANE: Sql = sql`${laneList(CLAIMABLE_LANES, [0, BLOCKED, BEHIND])}, ${laneList(GROUP_LANES, [0])}`;

export const IS_CLAIMABLE: Sql = raw(`(lane < ${LOWEST_LANE + BLOCKED})`);

/** This must be the same text as the expression in the index `reprise_live_order`. */
export const IS_BEHIND: Sql = raw(`(lane >= ${LOWEST_LANE + BEHIND})`);

/** What has been added to the lane of the live row `l`: nothing, `BLOCKED` or `BEHIND`. */
export const LANE_OFFSET: Sql = raw(`(l.lane + ${-LOWEST_LANE}) / ${BLOCKED} * ${BLOCKED}`);

/** The lane in which the live row `l` waits once it can be claimed. A job from a group lane must enter that again. */
export const OWN_LANE: Sql = sql`case when l.${IN_GROUP_LANES} then l.priority else l.lane - ${LANE_OFFSET} end`;

/** The lane in which a job starts to wait. A job with an order key starts behind, until it is chosen as the head. */
export function firstLaneOf(lane: number, { orderKey }: Placement): number {
  return orderKey === null ? lane : lane + BEHIND;
}

/** The lane in which a job waits after a move, once it can be claimed. */
export function laneOf({ to, goesFirst }: Change): number {
  if (isSettling(to)) return SETTLING_LANE;
  if (isSuspect(to)) return SUSPECT_LANE;
  // An entry of a bulk replay never moves to a faster lane, because the replay finds its released entries by their
  // lane.
  return goesFirst && to.priority !== PRIORITY.bulkReplay ? Math.min(to.priority, PRIORITY.high) : to.priority;
}
