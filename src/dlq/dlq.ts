import { type AuditSearch, auditSearchSchema } from '../core/audit-search.ts';
import { type JobSearch, jobSearchSchema, type Search, searchSchema } from '../core/filter.ts';
import { nameSchema } from '../core/name.ts';
import { strict, validate } from '../core/validate.ts';
import type {
  AuditItem,
  Entry,
  EntryDetail,
  EntryPage,
  JobSummary,
  List,
  QueueInfo,
  Stats,
  WorkerInfo,
} from '../core/views.ts';
import type { Engine } from '../engine/engine.ts';
import { readAudit } from '../store/queries/audit.ts';
import { readLiveWorkers } from '../store/queries/workers.ts';
import { actOnMatching } from './act-on-matching.ts';
import { actOnOne, actOnSelected } from './act-on-selected.ts';
import {
  idsSchema,
  type MatchingRequest,
  type MatchingResult,
  type ReplayMatchingRequest,
  type RetryWaitingRequest,
  type RetryWaitingResult,
  retryWaitingSchema,
  type SelectedResult,
  type Verb,
} from './action-schemas.ts';
import { describeQueue, describeQueues, setQueuePaused } from './queues.ts';
import { retryWaiting } from './retry-waiting.ts';
import { findEntry, searchEntries, searchJobs } from './search.ts';
import { readStats } from './stats.ts';

export const statsRequestSchema = strict({ queue: nameSchema.optional() });

/** Everything that an operator can see and do. Each action is audited in the transaction that performs it. */
export class Dlq {
  readonly #engine: Engine;
  readonly #actor: string;

  constructor(engine: Engine, actor: string) {
    this.#engine = engine;
    this.#actor = actor;
  }

  /** The same actions, recorded under this name in the audit log and in each job's history. */
  as(actor: string): Dlq {
    return new Dlq(this.#engine, validate(nameSchema, actor, 'actor'));
  }

  /** Finds entries, latest failure first. The status defaults to `pending`. */
  async search(search: Search = {}): Promise<EntryPage> {
    return searchEntries(this.#engine.runtime.store, validate(searchSchema, search, 'search'));
  }

  /** One entry with its payload and history, or null if the job is not an entry. */
  async get(id: string): Promise<EntryDetail | null> {
    return findEntry(this.#engine.runtime.store, validate(nameSchema, id, 'id'));
  }

  /** Finds jobs in any status, newest first. */
  async jobs(search: JobSearch = {}): Promise<List<JobSummary>> {
    return searchJobs(this.#engine.runtime.store, validate(jobSearchSchema, search, 'search'));
  }

  /** How many jobs are in each status. */
  async stats(request: { queue?: string } = {}): Promise<Stats> {
    return readStats(this.#engine, validate(statsRequestSchema, request, 'stats request').queue);
  }

  /** Gives a `pending` or `discarded` entry one attempt, or makes a waiting retry due now. */
  replay(id: string): Promise<Entry> {
    return this.#one('replay', id) as Promise<Entry>;
  }

  /** Stops a job's attempts. It stays visible, and can be restored or replayed. */
  discard(id: string): Promise<Entry> {
    return this.#one('discard', id) as Promise<Entry>;
  }

  /** Undoes a discard: the entry is `pending`. */
  restore(id: string): Promise<Entry> {
    return this.#one('restore', id) as Promise<Entry>;
  }

  /** Deletes a job, its payload and its history for good. Gives it as it was. */
  remove(id: string): Promise<Entry | JobSummary> {
    return this.#one('remove', id);
  }

  /** `replay` for up to 200 ids, with a result for each. */
  replayMany(ids: readonly string[]): Promise<SelectedResult> {
    return this.#many('replay', ids);
  }

  /** `discard` for up to 200 ids, with a result for each. */
  discardMany(ids: readonly string[]): Promise<SelectedResult> {
    return this.#many('discard', ids);
  }

  /** `restore` for up to 200 ids, with a result for each. */
  restoreMany(ids: readonly string[]): Promise<SelectedResult> {
    return this.#many('restore', ids);
  }

  /** `remove` for up to 200 ids, with a result for each. */
  removeMany(ids: readonly string[]): Promise<SelectedResult> {
    return this.#many('remove', ids);
  }

  /** Makes the 50 longest-waiting retries due now. */
  retryWaiting(request: RetryWaitingRequest = {}): Promise<RetryWaitingResult> {
    return this.#call(() =>
      retryWaiting(this.#engine, this.#actor, validate(retryWaitingSchema, request, 'request').filter),
    );
  }

  /** Sends up to 50,000 matching dead letters out again, gradually and behind live work. */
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

  /** Deletes up to 50,000 matching entries for good. The filter must name a status. */
  removeMatching<const R extends MatchingRequest>(request: R): Promise<MatchingResult<'remove', R>> {
    return this.#matching('remove', request);
  }

  /** Every queue that any process has declared. */
  async queues(): Promise<List<QueueInfo>> {
    const items = await describeQueues(this.#engine);
    return { items, total: items.length };
  }

  /** One queue, with its policy and counts. */
  async queue(name: string): Promise<QueueInfo> {
    return describeQueue(this.#engine, validate(nameSchema, name, 'queue name'));
  }

  /** Stops every process from starting the queue's jobs. Running ones finish, and adding still works. */
  pauseQueue(name: string): Promise<QueueInfo> {
    return this.#call(() => setQueuePaused(this.#engine, this.#actor, validate(nameSchema, name, 'queue name'), true));
  }

  /** Undoes a pause. */
  resumeQueue(name: string): Promise<QueueInfo> {
    return this.#call(() => setQueuePaused(this.#engine, this.#actor, validate(nameSchema, name, 'queue name'), false));
  }

  /** The processes that run jobs, as far as their heartbeats tell. */
  async workers(): Promise<List<WorkerInfo>> {
    await this.#engine.publish();
    const items = await readLiveWorkers(this.#engine.runtime.store);
    return { items, total: items.length };
  }

  /** Searches the audit log, latest first. `target` gives the actions taken on one job. */
  async audit(search: AuditSearch = {}): Promise<List<AuditItem>> {
    return readAudit(this.#engine.runtime.store, validate(auditSearchSchema, search, 'search'));
  }

  #one(verb: Verb, id: string): Promise<Entry | JobSummary> {
    return this.#call(() => actOnOne(this.#engine, this.#actor, verb, validate(nameSchema, id, 'id')));
  }

  #many(verb: Verb, ids: readonly string[]): Promise<SelectedResult> {
    return this.#call(() => actOnSelected(this.#engine, this.#actor, verb, validate(idsSchema, ids, 'ids')));
  }

  #matching<Result>(verb: Verb, request: unknown): Promise<Result> {
    return this.#call(() => actOnMatching(this.#engine, this.#actor, verb, request)) as Promise<Result>;
  }

  /** `close` waits for an action in progress. */
  #call<Result>(action: () => Promise<Result>): Promise<Result> {
    return this.#engine.calls.during(action);
  }
}
