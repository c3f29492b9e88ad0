import type { JobExtras } from '../../core/jobs/job-extras.ts';
import { PRIORITY } from '../../core/jobs/job-state.ts';
import { lenientPlacementOf } from '../../core/jobs/placement.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { placementPathsOf, type QueueDefinition } from '../../core/queues/queue-definition.ts';
import { nextTick } from '../../core/schedules/cron.ts';
import { withSkip } from '../../core/schedules/run-outcomes.ts';
import { type ScheduleState, withRun } from '../../core/schedules/schedule-state.ts';
import { newJobStatements } from '../../store/queries/jobs/add-jobs.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import { readQueues } from '../../store/queries/queues/queues.ts';
import { type RunOrigin, runStatements } from '../../store/queries/schedules/runs.ts';
import { recordTimeStatement } from '../../store/queries/schedules/schedule-clock.ts';
import {
  readDueSchedules,
  readSchedulePayloads,
  saveScheduleStatement,
} from '../../store/queries/schedules/schedules.ts';
import { unlessConflict } from '../../store/retry-on-conflict.ts';
import type { Statement } from '../../store/statement.ts';
import type { Store } from '../../store/store.ts';
import type { Runtime } from '../runtime.ts';
import { correctSchedules } from './correct-schedules.ts';

/** How soon another process's change to a schedule is noticed. */
const POLL_MS = 1000;

/** The most schedules that are fired in one transaction. */
const TICKS_AT_ONCE = 50;

/** How often the time is recorded between ticks, so that the size of a step back of the clock is known. */
const RECORD_TIME_MS = 300_000;

/**
 * If the clock goes back by less than this, the schedules are not corrected. The clocks of different processes always
 * differ a little.
 */
const IGNORED_STEP_MS = 60_000;

/** Adds each schedule's job when its tick is due. Every process tries, and only one write succeeds for each tick. */
export class Scheduler {
  readonly periodicTask: PeriodicTask;
  /**
   * The schedules in this process's configuration file. Only a process whose file declares such a schedule fires it, so
   * it stops when it has been removed from every file.
   */
  readonly fromFile: Set<string> = new Set();
  readonly #store: Store;
  readonly #onAdded: (queue: string) => void;

  constructor({ store, events }: Runtime, onAdded: (queue: string) => void) {
    this.#store = store;
    this.#onAdded = onAdded;
    this.periodicTask = new PeriodicTask(
      async () => Math.min(POLL_MS, (await this.fire()) - store.now()),
      events.report,
    );
  }

  /** Fires the schedules that are due, and gives the time at which to look again. */
  async fire(): Promise<number> {
    const store = this.#store;
    const { schedules: due, nextAt, recorded } = await readDueSchedules(store, [...this.fromFile], TICKS_AT_ONCE);
    if (due.length === 0 && nextAt === Infinity) return nextAt;
    const now = store.now();
    if (recorded === null || recorded - now > IGNORED_STEP_MS) {
      await correctSchedules(store, recorded);
      return now;
    }
    // On PostgreSQL, a query also corrects this process's estimate of the database's clock. If that clock was set back,
    // the schedules that were just read may not be due after all.
    if (due.some((schedule) => (schedule.nextAt ?? now) > now)) return now;
    if (due.length === 0) {
      if (now - recorded >= RECORD_TIME_MS) await store.write([recordTimeStatement(now)]);
      return nextAt;
    }
    const [payloads, queues] = await Promise.all([
      readSchedulePayloads(
        store,
        due.map(({ name }) => name),
      ),
      readQueues(
        store,
        due.map(({ queue }) => queue),
      ),
    ]);
    const statements: Statement[] = [];
    for (const schedule of due) {
      const definition = queues.find(({ name }) => name === schedule.queue)?.definition;
      statements.push(...(await tickStatements(store, schedule, payloads.get(schedule.name) ?? '{}', definition)));
    }
    statements.push(recordTimeStatement(store.now()));
    if (await unlessConflict(store.write(statements))) for (const { queue } of due) this.#onAdded(queue);
    return store.now();
  }
}

async function tickStatements(
  store: Store,
  from: ScheduleState,
  payload: string,
  definition: QueueDefinition | undefined,
): Promise<Statement[]> {
  const now = store.now();
  const dueAt = from.nextAt ?? now;
  const ticked = { ...from, nextAt: nextTick(from, Math.max(now, dueAt)) };
  const trigger = nextTick(from, dueAt) === ticked.nextAt ? 'tick' : 'catch_up';
  const origin: RunOrigin = { trigger, actor: null, dueAt };
  if (from.unfinishedQueue === null) return (await startRun(store, ticked, payload, definition, origin)).statements;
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
  definition: QueueDefinition | undefined,
  origin: RunOrigin,
): Promise<{ jobId: number; statements: Statement[] }> {
  const jobId = await store.jobIds.take();
  const to = withRun(from, jobId);
  const extras = JSON.stringify({ schedule: to.name, retries: to.retries } satisfies JobExtras);
  // The queue's paths may have changed since the payload was checked, and an error would stop every other schedule.
  const placements = [lenientPlacementOf(payload, definition ? placementPathsOf(definition) : null)];
  const job = {
    queue: to.queue,
    payloads: [payload],
    placements,
    priority: PRIORITY.normal,
    delayMs: 0,
    key: null,
    extras,
  };
  const statements = [
    saveScheduleStatement(to),
    ...runStatements(to, origin),
    ...(await newJobStatements(store, job, jobId)),
  ];
  return { jobId, statements };
}
