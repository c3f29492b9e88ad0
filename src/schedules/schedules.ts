import { z } from 'zod';
import { includesQueue, isScoped } from '../core/access/scope.ts';
import { type Page, pageSchema } from '../core/dlq/filter.ts';
import { formatId } from '../core/id.ts';
import { RawJson } from '../core/jobs/payload.ts';
import { type List, wholeList } from '../core/list.ts';
import { nameSchema } from '../core/name.ts';
import { overlay } from '../core/overlay.ts';
import { RepriseError } from '../core/reprise-error.ts';
import {
  newScheduleSchema,
  recurrenceSchema,
  type ScheduleChange,
  type ScheduleOptions,
  scheduleChangeSchema,
} from '../core/schedules/schedule-options.ts';
import { paused, resumed, SCHEDULE_STATUSES, type ScheduleState } from '../core/schedules/schedule-state.ts';
import { DEFAULT_TERMS } from '../core/schedules/schedule-terms.ts';
import type { CronPreview, HistoryLine, Schedule, ScheduleDetail } from '../core/schedules/schedule-view.ts';
import { strict, suggest, validate } from '../core/validate.ts';
import { Acting } from '../dlq/acting.ts';
import { startRun } from '../engine/schedules/scheduler.ts';
import { requireQueueInScope } from '../queues/require-queue-in-scope.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { deleteRunsStatement, readHistory } from '../store/queries/schedules/runs.ts';
import { recordTimeStatement } from '../store/queries/schedules/schedule-clock.ts';
import {
  deleteScheduleStatements,
  readSchedulePayloads,
  readSchedules,
  saveScheduleStatement,
} from '../store/queries/schedules/schedules.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';
import { termsStatement } from './define-schedule.ts';
import { describeSchedules, previewCron } from './describe-schedules.ts';

export const scheduleSearchSchema = strict({ status: z.enum(SCHEDULE_STATUSES).optional() });

/** What an operator can see and do about schedules. Each action is audited in the transaction that performs it. */
export class Schedules extends Acting {
  /** Every schedule, or those in one status, by name. */
  async list(search: z.input<typeof scheduleSearchSchema> = {}): Promise<List<Schedule>> {
    const { status } = validate(scheduleSearchSchema, search, 'search');
    const chosen = (await this.#all()).filter((schedule) => !status || schedule.status === status);
    return wholeList(await this.#describe(chosen));
  }

  /** One schedule, with its payload. */
  async get(name: string): Promise<ScheduleDetail> {
    const [schedule] = await this.#describe([await this.#find(name)]);
    const payloadText = await this.#payloadOf(name);
    return { ...(schedule as Schedule), payload: JSON.parse(payloadText), payloadText };
  }

  /** A line for each attempt, the latest run first. */
  async history(name: string, page: Page = {}): Promise<List<HistoryLine>> {
    const { limit, offset } = validate(pageSchema, page, 'page');
    return readHistory(this.store, (await this.#find(name)).name, limit, offset, await this.resolveScope());
  }

  /** A cron in plain words, with its next ticks. */
  async preview(recurrence: Pick<ScheduleOptions, 'cron' | 'timezone'>): Promise<CronPreview> {
    const { cron, timezone = DEFAULT_TERMS.timezone } = validate(recurrenceSchema, recurrence, 'schedule');
    return previewCron({ cron, timezone }, this.store.now());
  }

  /** Makes a schedule that operators can change. One that belongs to your code is made with `reprise.schedule`. */
  async create(schedule: ScheduleOptions & { name: string }): Promise<ScheduleDetail> {
    const options = validate(newScheduleSchema, schedule, 'schedule');
    await this.#requireTermsInScope(options);
    await this.#act('create_schedule', options.name, options.queue, async () => {
      const [from] = await readSchedules(this.store, [options.name]);
      if (from && !from.retired) throw new RepriseError('name_taken', `There is already a schedule "${options.name}".`);
      // A retired schedule of this name may remain from a configuration file. The new one must not inherit its paused
      // or suspended status, or its runs.
      const earlier = from && { ...from, source: 'api' as const };
      const terms = await termsStatement(this.engine.runtime, earlier, { ...options, source: 'api' });
      return [terms, deleteRunsStatement(options.name)];
    });
    return this.get(options.name);
  }

  /** Changes the options that are given. An unfinished run keeps the payload and the retries that it began with. */
  async update(name: string, change: ScheduleChange): Promise<ScheduleDetail> {
    const options = validate(scheduleChangeSchema, change, 'schedule');
    await this.#act('update_schedule', name, options.queue, async () => {
      const from = await this.#findOwn(name);
      await this.#requireTermsInScope(options, from);
      const before = { ...from, payload: new RawJson(await this.#payloadOf(name)) };
      const after = overlay<object>(before, options) as typeof before;
      return [await termsStatement(this.engine.runtime, from, after)];
    });
    return this.get(name);
  }

  /** Deletes a schedule, and gives it as it was. An unfinished run carries on. */
  async remove(name: string): Promise<ScheduleDetail> {
    const before = await this.get(name);
    await this.#act('delete_schedule', name, null, async () => deleteScheduleStatements(await this.#findOwn(name)));
    return before;
  }

  /** Stops its ticks. An unfinished run carries on. */
  async pause(name: string): Promise<ScheduleDetail> {
    await this.#act('pause_schedule', name, null, async () => [saveScheduleStatement(paused(await this.#find(name)))]);
    return this.get(name);
  }

  /** Undoes a pause or a suspension, from the next tick on. */
  async resume(name: string): Promise<ScheduleDetail> {
    await this.#act('resume_schedule', name, null, async () => [
      saveScheduleStatement(resumed(await this.#find(name), this.store.now())),
    ]);
    return this.get(name);
  }

  /** Adds a run now, whatever the schedule's status, and gives its job's id. It is refused while a run is unfinished. */
  async run(name: string): Promise<ScheduleDetail & { jobId: string }> {
    let jobId = '';
    await this.#act('run_schedule', name, null, async () => {
      const from = await this.#find(name);
      if (from.unfinishedQueue !== null) {
        const unfinished = formatId('job', from.currentJobId ?? 0);
        throw new RepriseError(
          'run_unfinished',
          `${unfinished}, a run of "${name}", is unfinished. Wait for it, or discard it.`,
        );
      }
      const origin = { trigger: 'manual', actor: this.actor, dueAt: this.store.now() } as const;
      const definition = await this.engine.runtime.queues.definitionOf(from.queue);
      const run = await startRun(this.store, from, await this.#payloadOf(name), definition, origin);
      jobId = formatId('job', run.jobId);
      return run.statements;
    });
    return { ...(await this.get(name)), jobId };
  }

  async #act(
    action: string,
    name: string,
    newQueue: string | null | undefined,
    plan: () => Promise<Statement[]>,
  ): Promise<void> {
    const record = { actor: this.actor, action, outcome: 'done', count: 0, targets: [name] } as const;
    await this.perform(() =>
      retryOnConflict(async () => {
        const statements = await plan();
        const [from] = await readSchedules(this.store, [name]);
        const queues = [from && !from.retired ? from.queue : null, newQueue].flatMap((queue) => queue ?? []);
        await this.store.write([
          ...statements,
          await auditStatement(this.store, { ...record, queues }),
          recordTimeStatement(this.store.now()),
        ]);
      }),
    );
    this.engine.lookAgain();
  }

  async #all(): Promise<ScheduleState[]> {
    return (await readSchedules(this.store)).filter(({ queue }) => includesQueue(this.scope, queue));
  }

  async #describe(states: readonly ScheduleState[]): Promise<Schedule[]> {
    const inScope = (state: ScheduleState): ScheduleState =>
      includesQueue(this.scope, state.unfinishedQueue ?? state.queue) ? state : { ...state, unfinishedQueue: null };
    return describeSchedules(this.store, states.map(inScope));
  }

  /** A caller with a scope can neither aim a schedule at another queue, nor have it write to a further channel. */
  async #requireTermsInScope({ queue, notify }: ScheduleChange, from?: ScheduleState): Promise<void> {
    if (!isScoped(this.scope)) return;
    if (queue !== undefined) await requireQueueInScope(this.engine.runtime, this.scope, queue);
    if (notify?.some((channel) => !from?.notify?.includes(channel)))
      throw new RepriseError('forbidden', 'Your access is limited to some queues, so you cannot choose channels.');
  }

  async #find(name: string): Promise<ScheduleState> {
    const [schedule] = await readSchedules(this.store, [validate(nameSchema, name, 'schedule name')]);
    if (schedule && !schedule.retired && includesQueue(this.scope, schedule.queue)) return schedule;
    const names = (await this.#all()).map((other) => other.name);
    throw new RepriseError(
      'not_found',
      `There is no schedule "${name}".${names.length > 0 ? ` ${suggest(name, names)}` : ''}`,
    );
  }

  async #findOwn(name: string): Promise<ScheduleState> {
    const schedule = await this.#find(name);
    if (schedule.source === 'api') return schedule;
    const place = schedule.source === 'file' ? 'reprise.yaml' : 'code';
    throw new RepriseError(
      'read_only',
      `The schedule "${name}" is set in ${place}. Change it there, or pause it here.`,
    );
  }

  async #payloadOf(name: string): Promise<string> {
    return (await readSchedulePayloads(this.store, [name])).get(name) ?? '{}';
  }
}
