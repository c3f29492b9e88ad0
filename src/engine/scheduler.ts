import { nextTick } from '../core/cron.ts';
import type { JobExtras } from '../core/job-extras.ts';
import { PRIORITY } from '../core/job-state.ts';
import { Routine } from '../core/routine.ts';
import { type ScheduleState, withRun, withSkip } from '../core/schedule-state.ts';
import { newJobStatements } from '../store/queries/add-jobs.ts';
import { notifyStatements } from '../store/queries/notify.ts';
import { type RunOrigin, runStatements } from '../store/queries/runs.ts';
import { readDueSchedules, readSchedulePayloads, saveScheduleStatement } from '../store/queries/schedules.ts';
import { unlessConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import type { Runtime } from './runtime.ts';

/** How soon another process's change to a schedule is noticed. */
const POLL_MS = 1000;

/** Schedules whose ticks share one transaction. */
const TICKS_AT_ONCE = 50;

/** Adds each schedule's job at its tick. Every process does, and of those that race for a tick, one wins. */
export class Scheduler {
  readonly routine: Routine;
  /** The schedules of this process's file. No other process fires them, so one that no file declares any more stops. */
  readonly fromFile: Set<string> = new Set();
  readonly #store: Store;
  readonly #onAdded: (queue: string) => void;

  constructor({ store, events }: Runtime, onAdded: (queue: string) => void) {
    this.#store = store;
    this.#onAdded = onAdded;
    this.routine = new Routine(async () => Math.min(POLL_MS, (await this.fire()) - store.now()), events.report);
  }

  /** Fires the schedules that are due, and gives the time at which to look again. */
  async fire(): Promise<number> {
    const store = this.#store;
    const { schedules: due, nextAt } = await readDueSchedules(store, [...this.fromFile], TICKS_AT_ONCE);
    if (due.length === 0) return nextAt;
    const payloads = await readSchedulePayloads(
      store,
      due.map(({ name }) => name),
    );
    const statements: Statement[] = [];
    for (const schedule of due) statements.push(...(await tickStatements(store, schedule, payloads)));
    if (await unlessConflict(store.write(statements))) for (const { queue } of due) this.#onAdded(queue);
    return store.now();
  }
}

async function tickStatements(store: Store, from: ScheduleState, payloads: Map<string, string>): Promise<Statement[]> {
  const now = store.now();
  const dueAt = from.nextAt ?? now;
  const ticked = { ...from, nextAt: nextTick(from, Math.max(now, dueAt)) };
  const trigger = nextTick(from, dueAt) === ticked.nextAt ? 'tick' : 'catch_up';
  const origin: RunOrigin = { trigger, actor: null, dueAt };
  if (!from.busy) return (await startRun(store, ticked, payloads.get(from.name) ?? '{}', origin)).statements;
  const { to, notices } = withSkip(ticked);
  return [
    saveScheduleStatement(to),
    ...runStatements(to, origin),
    ...(await notifyStatements(store, notices, to.notify)),
  ];
}

/** Adds a schedule's next run. The write is a `Conflict` if the schedule has changed, as when another run has begun. */
export async function startRun(
  store: Store,
  from: ScheduleState,
  payload: string,
  origin: RunOrigin,
): Promise<{ jobId: number; statements: Statement[] }> {
  const jobId = await store.jobIds.take();
  const to = withRun(from, jobId);
  const extras = JSON.stringify({ schedule: to.name, retries: to.retries } satisfies JobExtras);
  const job = { queue: to.queue, payloads: [payload], priority: PRIORITY.normal, delayMs: 0, key: null, extras };
  const statements = [
    saveScheduleStatement(to),
    ...runStatements(to, origin),
    ...(await newJobStatements(store, job, jobId)),
  ];
  return { jobId, statements };
}
