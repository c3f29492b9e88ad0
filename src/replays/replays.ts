import { z } from 'zod';
import { includesQueue, isScoped, type Scope } from '../core/access/scope.ts';
import { pageShape } from '../core/dlq/filter.ts';
import { formatId, parseId } from '../core/id.ts';
import type { List } from '../core/list.ts';
import { sumRejections } from '../core/replays/rejections.ts';
import { type CauseProgress, inFlightIn, updateVerdict, waitingIn } from '../core/replays/replay-ledger.ts';
import { isOpenReplay, type ReplayProgress } from '../core/replays/replay-progress.ts';
import type { Replay } from '../core/replays/replay-view.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { strict } from '../core/validate.ts';
import { patternOf } from '../dlq/causes.ts';
import type { Engine } from '../engine/engine.ts';
import { returnUnsent } from '../engine/replays/feed-replays.ts';
import { auditStatement, writeAudit } from '../store/queries/access/audit.ts';
import { queuesOfFilter } from '../store/queries/access/resolved-scope.ts';
import { causeRows } from '../store/queries/dlq/causes.ts';
import {
  type Control,
  controlStatement,
  readReplay,
  readReplayPage,
  readSendingReplays,
  type StoredReplay,
} from '../store/queries/replays/replays.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Store } from '../store/store.ts';

export const replaysRequestSchema = strict({
  open: z.boolean().optional().describe('With true, only those that are running or paused'),
  ...pageShape,
});
export type ReplaysRequest = z.input<typeof replaysRequestSchema>;

const ACTIONS: Record<Control, string> = {
  paused: 'pause_replay',
  running: 'resume_replay',
  cancelled: 'cancel_replay',
};

/** A replay is in a scope only if all its entries are, because its progress and its controls cover them all. */
export function includesReplay(scope: Scope, replay: StoredReplay): boolean {
  return !isScoped(scope) || (queuesOf(replay)?.every((queue) => includesQueue(scope, queue)) ?? false);
}

/** Undefined while entries of any queue may still join it. */
function queuesOf({ progressByCause, filling, filter }: StoredReplay): string[] | undefined {
  const named = queuesOfFilter(filter);
  if (!named && (filling === 1 || progressByCause.length === 0)) return undefined;
  return [...(named ?? []), ...progressByCause.map(({ queue }) => queue)];
}

export async function requireReplay(store: Store, publicId: string, scope: Scope = {}): Promise<StoredReplay> {
  const replay = await readReplay(store, parseId('replay', publicId) ?? 0);
  if (!replay || !includesReplay(scope, replay))
    throw new RepriseError('not_found', `There is no replay "${publicId}".`);
  return replay;
}

export async function findReplay(store: Store, publicId: string): Promise<Replay> {
  return (await describe(store, [await requireReplay(store, publicId)]))[0] as Replay;
}

export async function listReplays(
  store: Store,
  { open, limit, offset }: z.output<typeof replaysRequestSchema>,
  scope: Scope = {},
): Promise<List<Replay>> {
  const readPage = open ? readOpenPage : readReplayPage;
  if (!isScoped(scope)) {
    const [replays, total] = await readPage(store, limit, offset);
    return { items: await describe(store, replays), total };
  }
  // Only its ledger says which queues a replay has, so SQL cannot choose them.
  const [all] = await readPage(store, Number.MAX_SAFE_INTEGER, 0);
  const own = all.filter((replay) => includesReplay(scope, replay));
  return { items: await describe(store, own.slice(offset, offset + limit)), total: own.length };
}

async function readOpenPage(store: Store, limit: number, offset: number): Promise<[StoredReplay[], number]> {
  const open = (await readSendingReplays(store))
    .filter((replay) => isOpenReplay({ status: statusOf(replay) }))
    .sort((a, b) => b.createdAt - a.createdAt || b.id - a.id);
  return [open.slice(offset, offset + limit), open.length];
}

/**
 * Pauses, resumes or cancels a replay. A pause or a cancel also takes back the entries that were released to workers
 * but have not started.
 */
export async function controlReplay(
  engine: Engine,
  actor: string,
  publicId: string,
  control: Control,
): Promise<Replay> {
  const { store } = engine.runtime;
  await retryOnConflict(async () => {
    const replay = await requireReplay(store, publicId);
    const status = statusOf(replay);
    const audited = {
      actor,
      action: ACTIONS[control],
      targets: [publicId],
      queues: queuesOf(replay),
      count: sum(replay.progressByCause, waitingIn),
    };
    if (!isOpenReplay({ status })) {
      const message = `${publicId} is ${status} already.`;
      await writeAudit(store, { ...audited, outcome: 'refused', message });
      throw new RepriseError('wrong_status', message, { details: { status } });
    }
    await store.write([
      controlStatement(replay, control),
      await auditStatement(store, { ...audited, outcome: 'done' }),
    ]);
  });
  if (control !== 'running') await takeBackUnsent(engine, publicId);
  engine.lookAgain();
  return findReplay(store, publicId);
}

/** Under a query budget this may stop early. The replay has stopped already, and later runs take back the rest. */
function takeBackUnsent({ runtime: { store }, queryBudget }: Engine, publicId: string): Promise<void> {
  const takeBackAll = async (): Promise<void> => {
    while (await returnUnsent(store, await requireReplay(store, publicId)));
  };
  return queryBudget ? queryBudget.runWhileAffordable(takeBackAll) : takeBackAll();
}

function hasWorkLeft({ progressByCause, filling }: StoredReplay): boolean {
  return filling === 1 || progressByCause.some((progress) => waitingIn(progress) + inFlightIn(progress) > 0);
}

function statusOf(replay: StoredReplay): Replay['status'] {
  const { control, progressByCause } = replay;
  if (hasWorkLeft(replay) || control === 'cancelled') return control;
  return progressByCause.some(({ verdict }) => verdict === 'halted') ? 'halted' : 'finished';
}

async function describe(store: Store, replays: readonly StoredReplay[]): Promise<Replay[]> {
  const causeIds = new Set(
    replays.flatMap(({ progressByCause }) => progressByCause.flatMap(({ causeId }) => causeId ?? [])),
  );
  const causes = new Map((await store.rows(causeRows([...causeIds]))).map((cause) => [cause.id, cause]));
  return replays.map((replay) => {
    const { actor, rate, canary, progressByCause, endedAt } = replay;
    // The verdicts follow from the last outcomes, but the background task that feeds replays stores them a moment
    // later. They are computed here so that a finished replay never shows an outdated verdict.
    if (!hasWorkLeft(replay)) progressByCause.forEach(updateVerdict);
    return {
      id: formatId('replay', replay.id),
      status: statusOf(replay),
      actor,
      filter: { ...replay.filter },
      rate,
      canary,
      patchText: replay.patchText,
      rejections: sumRejections(progressByCause.flatMap(({ rejections = [] }) => rejections)),
      ...replay.rerun,
      createdAt: new Date(replay.createdAt),
      endedAt: endedAt === null ? null : new Date(endedAt),
      ...progressOf(progressByCause),
      causes: progressByCause
        .toSorted((a, b) => b.total - a.total)
        .map((progress) => {
          const cause = causes.get(progress.causeId ?? '');
          return {
            causeId: progress.causeId,
            queue: progress.queue,
            step: cause?.step ?? null,
            pattern: cause ? patternOf(cause) : null,
            reply: cause?.reply ?? null,
            canaries: progress.canaries ?? 0,
            verdict: canary === 0 ? null : progress.verdict,
            reason: progress.reason,
            ...progressOf([progress]),
          };
        }),
    };
  });
}

function progressOf(progressByCause: readonly CauseProgress[]): ReplayProgress {
  const of = (name: 'total' | 'sent' | 'resolved' | 'failed' | 'returned'): number =>
    sum(progressByCause, (progress) => progress[name]);
  return {
    total: of('total'),
    sent: of('sent'),
    resolved: of('resolved'),
    failed: of('failed'),
    left: sum(progressByCause, waitingIn),
    returned: of('returned'),
    rejected: sum(progressByCause, ({ rejected = 0 }) => rejected),
    blocked: sum(progressByCause, ({ blocked = 0 }) => blocked),
  };
}

function sum(progressByCause: readonly CauseProgress[], count: (progress: CauseProgress) => number): number {
  return progressByCause.reduce((total, progress) => total + count(progress), 0);
}
