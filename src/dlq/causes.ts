import type { z } from 'zod';
import type { Cause } from '../core/dlq/cause.ts';
import { type CauseInfo, directionOf, hintFor } from '../core/dlq/cause-view.ts';
import { filterSchema, pageShape } from '../core/dlq/filter.ts';
import { formatId } from '../core/id.ts';
import { ENTRY_STATUSES } from '../core/jobs/status.ts';
import type { List } from '../core/list.ts';
import { strict } from '../core/validate.ts';
import { planAutoReplays } from '../engine/replays/plan-auto-replays.ts';
import type { ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import { restoreCauses } from '../store/queries/dlq/cause-upkeep.ts';
import { type CauseRow, causeRows } from '../store/queries/dlq/causes.ts';
import type { Selection } from '../store/queries/dlq/entry-filter.ts';
import { readCauseCounts } from '../store/queries/dlq/read-selected.ts';
import { readQueues } from '../store/queries/queues/queues.ts';
import { type Rollup, readRollups, SPANS } from '../store/queries/stats/rollups.ts';
import type { Store } from '../store/store.ts';
import { type Scope, select } from './select.ts';

export const causesRequestSchema = strict({
  ...filterSchema.shape,
  status: filterSchema.shape.status.describe(
    'The statuses to count and rank by. Default: pending, retrying and replaying',
  ),
  ...pageShape,
});
export type CausesRequest = z.input<typeof causesRequestSchema>;

type Counts = Pick<CauseInfo, 'count' | 'counts'>;

const OPEN: Scope = { takes: ENTRY_STATUSES, byDefault: ['pending', 'retrying', 'replaying'] };
const TREND_HOURS = 24;
const DIRECTION_MINUTES = 10;

/** The causes of the entries that a filter matches, ordered by their number of entries, largest first. */
export async function listCauses(
  store: Store,
  { limit, offset, ...filter }: z.output<typeof causesRequestSchema>,
  scope?: ResolvedScope,
): Promise<List<CauseInfo>> {
  const ranked = [...(await countByCause(store, { ...select(filter, OPEN), scope }))]
    .filter(([, { count }]) => count > 0)
    .sort(([a, x], [b, y]) => y.count - x.count || (a < b ? -1 : 1));
  return { items: await describeCauses(store, ranked.slice(offset, offset + limit)), total: ranked.length };
}

/** One cause, even if it has no entries left. Null if there is none with this id. */
export async function findCause(store: Store, causeId: string): Promise<CauseInfo | null> {
  const counted = await countByCause(store, select({ causeId }, OPEN));
  const [cause] = await describeCauses(store, [[causeId, counted.get(causeId) ?? noCounts()]]);
  return cause ?? null;
}

function noCounts(): Counts {
  return { count: 0, counts: { retrying: 0, pending: 0, replaying: 0, resolved: 0, discarded: 0 } };
}

async function countByCause(store: Store, selection: Selection): Promise<Map<string, Counts>> {
  // An error is ignored here, so that causes can still be listed when the database refuses writes. Background
  // maintenance does the same write, and reports the error.
  await restoreCauses(store).catch(() => {});
  const rows = await readCauseCounts(store, { ...selection, statuses: ENTRY_STATUSES });
  const counted = new Map<string, Counts>();
  for (const row of rows) {
    const cause = counted.get(row.causeId) ?? noCounts();
    counted.set(row.causeId, cause);
    cause.counts[row.status] = row.count;
    if (selection.statuses.includes(row.status)) cause.count += row.count;
  }
  return counted;
}

async function describeCauses(store: Store, page: readonly [id: string, Counts][]): Promise<CauseInfo[]> {
  const now = store.now();
  const names = page.map(([id]) => id);
  const firstHour = now - (now % SPANS.hour) - (TREND_HOURS - 1) * SPANS.hour;
  const turningPoint = now - DIRECTION_MINUTES * SPANS.minute;
  const [ever, hours, minutes] = await readRollups(store, [
    { kind: 'cause', names, span: SPANS.ever, from: 0 },
    { kind: 'cause', names, span: SPANS.hour, from: firstHour },
    { kind: 'cause', names, span: SPANS.minute, from: turningPoint - DIRECTION_MINUTES * SPANS.minute + 1 },
  ]);
  const causes = new Map((await store.rows(causeRows(names))).map((cause) => [cause.id, cause]));
  const nextTries = await readNextTries(store, [...causes.values()]);

  return page.flatMap(([id, counts]): CauseInfo[] => {
    const cause = causes.get(id);
    if (!cause) return [];
    const [ownHours, ownMinutes] = [hours, minutes].map((rollups) => rollups.filter(({ name }) => name === id)) as [
      Rollup[],
      Rollup[],
    ];
    const {
      retries = 0,
      curedByRetry = 0,
      replays = 0,
      curedByReplay = 0,
      edits = 0,
      curedByEdit = 0,
    } = ever.find(({ name }) => name === id)?.figures ?? {};
    const evidence = {
      step: cause.step,
      errorCode: cause.code,
      retries,
      curedByRetry,
      replays,
      curedByReplay,
      edits,
      curedByEdit,
    };
    const trend = Array.from({ length: TREND_HOURS }, (_, hour) =>
      failuresIn(ownHours, (at) => at === firstHour + hour * SPANS.hour),
    );
    const direction = directionOf(
      failuresIn(ownMinutes, (at) => at > turningPoint),
      failuresIn(ownMinutes, (at) => at <= turningPoint),
    );
    const info = { ...describe(cause), ...counts, ...evidence, trend, direction };
    return [{ ...info, nextAutoReplayAt: nextTries.get(id) ?? null, hint: hintFor(info) }];
  });
}

export function patternOf({ pattern }: Cause): string {
  return pattern ?? '(other messages, too varied to tell apart)';
}

/** The time of the next automatic replay, by cause. A try that is overdue starts at once, so its time is now. */
async function readNextTries(store: Store, causes: readonly CauseRow[]): Promise<Map<string, Date>> {
  const queues = await readQueues(store, [...new Set(causes.map(({ queue }) => queue))]);
  const plans = await Promise.all(queues.map((queue) => planAutoReplays(store, queue)));
  const tries = plans.flatMap((plan) => plan ?? []);
  return new Map(tries.map(({ cause, at }) => [cause.causeId, new Date(Math.max(at, store.now()))]));
}

function describe(
  cause: CauseRow,
): Pick<CauseInfo, 'id' | 'queue' | 'errorDetail' | 'pattern' | 'reply' | 'firstSeenAt' | 'lastSeenAt' | 'sample'> {
  const { sampleId, sampleError } = cause;
  return {
    id: cause.id,
    queue: cause.queue,
    errorDetail: cause.detail,
    pattern: patternOf(cause),
    reply: cause.reply,
    firstSeenAt: new Date(cause.firstSeenAt),
    lastSeenAt: new Date(cause.lastSeenAt),
    sample: sampleId === null || sampleError === null ? null : { id: formatId('job', sampleId), error: sampleError },
  };
}

function failuresIn(rollups: readonly Rollup[], isInRange: (at: number) => boolean): number {
  return rollups.reduce((sum, { at, figures }) => sum + (isInRange(at) ? (figures.failed ?? 0) : 0), 0);
}
