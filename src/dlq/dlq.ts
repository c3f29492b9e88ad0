import type { z } from 'zod';
import { type AuditSearch, auditSearchSchema } from '../core/access/audit-search.ts';
import type { AuditItem } from '../core/access/audit-view.ts';
import { requirePlainReplay } from '../core/access/group-limits.ts';
import { includesQueue, isScoped } from '../core/access/scope.ts';
import type { CauseInfo } from '../core/dlq/cause-view.ts';
import type { Clues } from '../core/dlq/clue-view.ts';
import type { EditInput, EditResult } from '../core/dlq/edited-entry.ts';
import type { Entry, EntryDetail, EntryPage } from '../core/dlq/entry-view.ts';
import type { ImportResult } from '../core/dlq/exported-entry.ts';
import {
  checkPeriod,
  type ExportFilter,
  exportFilterSchema,
  type JobSearch,
  jobSearchSchema,
  type Search,
  searchSchema,
} from '../core/dlq/filter.ts';
import type { EraseRequest, Erasure } from '../core/erasure/erase-request.ts';
import type { GroupInfo, GroupOverview } from '../core/groups/group-view.ts';
import type { JobSummary } from '../core/jobs/job-view.ts';
import { encodePayload } from '../core/jobs/payload.ts';
import type { PlacementValue } from '../core/jobs/placement.ts';
import { LIMITS } from '../core/limits.ts';
import { type List, wholeList } from '../core/list.ts';
import { nameSchema, queueNameSchema } from '../core/name.ts';
import type { BlockedKey } from '../core/order/blocked-key-view.ts';
import type { DeletedQueue } from '../core/queues/deleted-queue.ts';
import type { QueueInfo, Stats, WorkerInfo } from '../core/queues/queue-view.ts';
import type { Replay } from '../core/replays/replay-view.ts';
import { type Insights, type InsightsRequest, insightsRequestSchema } from '../core/stats/insights-view.ts';
import { type Rerun, type RerunOptions, rerunOf } from '../core/steps/rerun.ts';
import { validate } from '../core/validate.ts';
import { erase } from '../erasure/erase.ts';
import { listBlockedKeys } from '../flow/blocked-keys.ts';
import { describeGroup, describeGroups, setGroupPaused, toGroupAddress } from '../groups/groups.ts';
import { deleteQueue } from '../queues/delete-queue.ts';
import { describeQueue, describeQueues, requireQueue, setQueuePaused } from '../queues/queues.ts';
import {
  controlReplay,
  findReplay,
  listReplays,
  type ReplaysRequest,
  replaysRequestSchema,
} from '../replays/replays.ts';
import { readInsights } from '../stats/insights.ts';
import { readStats, statsRequestSchema } from '../stats/stats.ts';
import { readAudit } from '../store/queries/access/audit.ts';
import { forgetCauses } from '../store/queries/dlq/cause-upkeep.ts';
import { readLiveWorkers } from '../store/queries/queues/workers.ts';
import type { Control } from '../store/queries/replays/replays.ts';
import { actOnMatching } from './act-on-matching.ts';
import { actOnOne, actOnSelected, type ReplayChanges } from './act-on-selected.ts';
import { Acting } from './acting.ts';
import {
  type Condition,
  conditionSchema,
  idsSchema,
  importOptionsSchema,
  type MatchingRequest,
  type MatchingResult,
  type ReplayMatchingRequest,
  type RetryWaitingRequest,
  type RetryWaitingResult,
  replayOptionsSchema,
  rerunOptionsSchema,
  retryWaitingSchema,
  type SelectedResult,
  type Target,
  type Verb,
} from './action-schemas.ts';
import { type CausesRequest, causesRequestSchema, findCause, listCauses } from './causes.ts';
import { readClues } from './clues.ts';
import { checkEditedEntries, editEntries } from './edit-entries.ts';
import { type Export, exportEntries } from './export.ts';
import { checkEntries, type ImportInput, type ImportOptions, importEntries } from './import.ts';
import { retryWaiting } from './retry-waiting.ts';
import { findEntry, searchEntries, searchJobs } from './search.ts';

/** Everything that an operator can see and do. Each action is audited in the transaction that performs it. */
export class Dlq extends Acting {
  /** Finds entries, latest failure first. The status defaults to `pending`. */
  async search(search: Search = {}): Promise<EntryPage> {
    return searchEntries(this.store, validate(searchSchema, search, 'search'), await this.resolveScope());
  }

  /** One entry with its payload and history, or null if the job is not an entry. */
  async get(id: string): Promise<EntryDetail | null> {
    return findEntry(this.store, validate(nameSchema, id, 'id'));
  }

  /** Finds jobs in any status, newest first. */
  async jobs(search: JobSearch = {}): Promise<List<JobSummary>> {
    return searchJobs(this.store, validate(jobSearchSchema, search, 'search'), await this.resolveScope());
  }

  /** How many jobs are in each status. */
  async stats(request: z.input<typeof statsRequestSchema> = {}): Promise<Stats> {
    return readStats(
      this.engine,
      validate(statsRequestSchema, request, 'stats request').queue,
      await this.resolveScope(),
    );
  }

  /**
   * Gives a `pending` or `discarded` entry one attempt, or makes a waiting retry due now. With `payload`, the entry
   * is edited first, and the original is kept. On a queue with `resume`, the steps that are done are skipped, unless
   * `fromStep` or `restart` is given.
   */
  async replay(id: string, options: Condition & RerunOptions & { payload?: unknown } = {}): Promise<Entry> {
    const { payload, ifVersion, ...steps } = validate(replayOptionsSchema, options, 'options');
    requirePlainReplay(this.scope, options);
    const edit = payload === undefined ? undefined : encodePayload(payload, LIMITS.largestPayloadBytes, 'payload');
    return this.#one('replay', id, { ifVersion }, { edit, rerun: rerunOf(steps) }) as Promise<Entry>;
  }

  /** Stops a job's attempts. It stays visible, and can be restored or replayed. */
  discard(id: string, condition: Condition = {}): Promise<Entry> {
    return this.#one('discard', id, condition) as Promise<Entry>;
  }

  /** Makes a discarded entry `pending`, whatever it was before. */
  restore(id: string, condition: Condition = {}): Promise<Entry> {
    return this.#one('restore', id, condition) as Promise<Entry>;
  }

  /**
   * Returns a discarded job to its earlier status, with the retries that it had left. For a job that was `queued`, the
   * result is a job summary, because such a job is not a DLQ entry.
   */
  undo(id: string, condition: Condition = {}): Promise<Entry | JobSummary> {
    return this.#one('undo', id, condition);
  }

  /** Permanently deletes a job, its payload and its history. Returns the job as it was before. */
  remove(id: string, condition: Condition = {}): Promise<Entry | JobSummary> {
    return this.#one('remove', id, condition);
  }

  /** `replay` for up to 200 ids, with a result for each. */
  async replayMany(ids: readonly Target[], options: RerunOptions = {}): Promise<SelectedResult> {
    requirePlainReplay(this.scope, options ?? {});
    return this.#many('replay', ids, rerunOf(validate(rerunOptionsSchema, options, 'options')));
  }

  /** `discard` for up to 200 ids, with a result for each. */
  discardMany(ids: readonly Target[]): Promise<SelectedResult> {
    return this.#many('discard', ids);
  }

  /** `restore` for up to 200 ids, with a result for each. */
  restoreMany(ids: readonly Target[]): Promise<SelectedResult> {
    return this.#many('restore', ids);
  }

  /** `undo` for up to 200 ids, with a result for each. */
  undoMany(ids: readonly Target[]): Promise<SelectedResult> {
    return this.#many('undo', ids);
  }

  /** `remove` for up to 200 ids, with a result for each. */
  removeMany(ids: readonly Target[]): Promise<SelectedResult> {
    return this.#many('remove', ids);
  }

  /** Makes the 50 longest-waiting retries due now. */
  retryWaiting(request: RetryWaitingRequest = {}): Promise<RetryWaitingResult> {
    return this.perform(async () =>
      retryWaiting(
        this.engine,
        this.actor,
        validate(retryWaitingSchema, request, 'request').filter,
        await this.resolveScope(),
      ),
    );
  }

  /** Replays up to 50,000 matching dead letters, at a limited rate and with a lower priority than new jobs. */
  replayMatching<const R extends ReplayMatchingRequest>(request: R): Promise<MatchingResult<'replay', R>> {
    return this.#matching('replay', request);
  }

  /** Discards up to 50,000 matching entries. */
  discardMatching<const R extends MatchingRequest>(request: R): Promise<MatchingResult<'discard', R>> {
    return this.#matching('discard', request);
  }

  /** Restores up to 50,000 matching discarded entries. */
  restoreMatching<const R extends MatchingRequest>(request: R): Promise<MatchingResult<'restore', R>> {
    return this.#matching('restore', request);
  }

  /** Undoes the discard of up to 50,000 matching entries. The filter `{ auditId }` selects those of one discard. */
  undoMatching<const R extends MatchingRequest>(request: R): Promise<MatchingResult<'undo', R>> {
    return this.#matching('undo', request);
  }

  /** Deletes up to 50,000 matching entries for good. The filter must name a status. */
  removeMatching<const R extends MatchingRequest>(request: R): Promise<MatchingResult<'remove', R>> {
    return this.#matching('remove', request);
  }

  /** Groups entries by the cause of their failure. The cause with the most entries comes first. */
  async causes(request: CausesRequest = {}): Promise<List<CauseInfo>> {
    return listCauses(this.store, validate(causesRequestSchema, request, 'request'), await this.resolveScope());
  }

  /** One cause with its counts and trend, or null if there is none with this id. */
  async getCause(id: string): Promise<CauseInfo | null> {
    return findCause(this.store, validate(nameSchema, id, 'id'));
  }

  /** What a cause's payloads have in common that the queue's successes do not. Each clue is a `where` filter. */
  async clues(causeId: string): Promise<Clues> {
    return readClues(this.store, validate(nameSchema, causeId, 'id'));
  }

  /** Throughput, error and recovery rates and durations over time, by queue and step. */
  async insights(request: InsightsRequest = {}): Promise<Insights> {
    return readInsights(this.store, validate(insightsRequestSchema, request, 'request'), this.scope);
  }

  /** Bulk replays, latest first. With `open`, only those that are running or paused. */
  async replays(request: ReplaysRequest = {}): Promise<List<Replay>> {
    return listReplays(this.store, validate(replaysRequestSchema, request, 'request'), this.scope);
  }

  /** One bulk replay, with its progress and each cause's verdict. */
  async getReplay(id: string): Promise<Replay> {
    return findReplay(this.store, validate(nameSchema, id, 'id'));
  }

  /** Stops a bulk replay from sending more, until it is resumed. */
  pauseReplay(id: string): Promise<Replay> {
    return this.#control(id, 'paused');
  }

  /** Resumes a paused replay at its normal rate. It does not go faster to make up for the pause. */
  resumeReplay(id: string): Promise<Replay> {
    return this.#control(id, 'running');
  }

  /** Ends a bulk replay. Its unsent entries are `pending` again. */
  cancelReplay(id: string): Promise<Replay> {
    return this.#control(id, 'cancelled');
  }

  /** Every matching entry with its payloads and history, to be read with `for await`. */
  export(filter: ExportFilter = {}): Promise<Export> {
    return this.perform(async () =>
      exportEntries(this.engine, this.actor, validate(exportFilterSchema, filter, 'filter'), await this.resolveScope()),
    );
  }

  /** Stores up to 5,000 exported entries, all or none, and skips those that are here already. It sends nothing. */
  import(entries: readonly ImportInput[], options: ImportOptions = {}): Promise<ImportResult> {
    return this.perform(() =>
      importEntries(
        this.engine.runtime,
        this.actor,
        checkEntries(entries),
        validate(importOptionsSchema, options, 'options'),
      ),
    );
  }

  /** Stores the changed payloads of up to 5,000 entries as revisions, and sends nothing. */
  edit(entries: readonly EditInput[], options: ImportOptions = {}): Promise<EditResult> {
    return this.perform(() =>
      editEntries(
        this.engine.runtime,
        this.actor,
        checkEditedEntries(entries),
        validate(importOptionsSchema, options, 'options'),
      ),
    );
  }

  /** Every queue that any process has declared. */
  async queues(): Promise<List<QueueInfo>> {
    return wholeList(await describeQueues(this.engine, (await this.resolveScope())?.names));
  }

  /** One queue, with its policy and counts. */
  async queue(name: string): Promise<QueueInfo> {
    return describeQueue(this.engine, validate(nameSchema, name, 'queue name'));
  }

  /** Deletes a queue and its finished jobs. It is refused while the queue has unfinished jobs, dead letters or a schedule. */
  deleteQueue(name: string): Promise<DeletedQueue> {
    return this.perform(() => deleteQueue(this.engine, this.actor, validate(queueNameSchema, name, 'queue name')));
  }

  /** Stops every process from starting the queue's jobs. Running ones finish, and adding still works. */
  pauseQueue(name: string): Promise<QueueInfo> {
    return this.perform(() => setQueuePaused(this.engine, this.actor, validate(nameSchema, name, 'queue name'), true));
  }

  /** Undoes a pause. */
  resumeQueue(name: string): Promise<QueueInfo> {
    return this.perform(() => setQueuePaused(this.engine, this.actor, validate(nameSchema, name, 'queue name'), false));
  }

  /** A queue's largest, failing and held groups. */
  groups(queue: string): Promise<GroupOverview> {
    return this.perform(() => describeGroups(this.engine, validate(nameSchema, queue, 'queue name')));
  }

  /** One group's state. Null means the jobs that have no group. */
  group(queue: string, group: PlacementValue | null): Promise<GroupInfo> {
    return this.perform(() => describeGroup(this.engine, toGroupAddress(queue, group)));
  }

  /** Stops every process from starting one group's jobs. Running ones finish, and adding still works. */
  pauseGroup(queue: string, group: PlacementValue | null): Promise<GroupInfo> {
    return this.perform(() => setGroupPaused(this.engine, this.actor, toGroupAddress(queue, group), true));
  }

  /** Undoes the pause of a group. */
  resumeGroup(queue: string, group: PlacementValue | null): Promise<GroupInfo> {
    return this.perform(() => setGroupPaused(this.engine, this.actor, toGroupAddress(queue, group), false));
  }

  /** Up to 20 of a queue's order keys whose jobs wait behind a dead letter. `total` is counted up to 100,000. */
  async blockedKeys(queue: string): Promise<List<BlockedKey>> {
    await requireQueue(this.engine.runtime, validate(nameSchema, queue, 'queue name'));
    return listBlockedKeys(this.store, queue);
  }

  /** The processes that run jobs, as far as their heartbeats tell. */
  async workers(): Promise<List<WorkerInfo>> {
    await this.engine.publish();
    const workers = await readLiveWorkers(this.store);
    if (!isScoped(this.scope)) return wholeList(workers);
    const narrowed = workers.map((worker) => ({
      ...worker,
      queues: worker.queues.filter((queue) => includesQueue(this.scope, queue)),
    }));
    return wholeList(narrowed.filter(({ queues }) => queues.length > 0));
  }

  /**
   * Deletes the matching jobs in every status with all that belongs to them, and the filter's values from the audit log.
   * Ask for a dry run, and then confirm its count. Running jobs are skipped.
   */
  erase(request: EraseRequest): Promise<Erasure> {
    return this.perform(async () => erase(this.engine, this.actor, request, await this.resolveScope()));
  }

  /** Searches the audit log, latest first. `target` gives the actions taken on one job. */
  async audit(search: AuditSearch = {}): Promise<List<AuditItem>> {
    const parsed = validate(auditSearchSchema, search, 'search');
    checkPeriod(parsed);
    return readAudit(this.store, parsed, await this.resolveScope());
  }

  #one(verb: Verb, id: string, condition: Condition, changes?: ReplayChanges): Promise<Entry | JobSummary> {
    return this.#act(verb, () => {
      const target = { id: validate(nameSchema, id, 'id'), ...validate(conditionSchema, condition, 'options') };
      return actOnOne(this.engine, this.actor, verb, target, changes);
    });
  }

  #control(id: string, control: Control): Promise<Replay> {
    return this.perform(() => controlReplay(this.engine, this.actor, validate(nameSchema, id, 'id'), control));
  }

  #many(verb: Verb, ids: readonly Target[], rerun?: Rerun): Promise<SelectedResult> {
    return this.#act(verb, () =>
      actOnSelected(this.engine, this.actor, verb, validate(idsSchema, ids, 'ids'), rerun, this.scope),
    );
  }

  #matching<Result>(verb: Verb, request: unknown): Promise<Result> {
    return this.#act(verb, async () =>
      actOnMatching(this.engine, this.actor, verb, request, await this.resolveScope()),
    ) as Promise<Result>;
  }

  #act<Result>(verb: Verb, action: () => Promise<Result>): Promise<Result> {
    return this.perform(async () => {
      const result = await action();
      // A cause's pattern may contain text from a removed job's error, so causes with no entries left are deleted now.
      // If this fails, background maintenance deletes them later.
      if (verb === 'remove') await forgetCauses(this.store).catch(this.engine.runtime.events.report);
      return result;
    });
  }
}
