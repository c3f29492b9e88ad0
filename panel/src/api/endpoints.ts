import type { z } from 'zod';
import type { Caller } from '../../../src/access/caller.ts';
import type * as accounts from '../../../src/core/access/accounts.ts';
import type { AuditSearch } from '../../../src/core/access/audit-search.ts';
import type { AuditItem } from '../../../src/core/access/audit-view.ts';
import type { CauseInfo } from '../../../src/core/dlq/cause-view.ts';
import type { Clues } from '../../../src/core/dlq/clue-view.ts';
import type * as entries from '../../../src/core/dlq/entry-view.ts';
import type { ExportFilter, Filter, JobSearch, Search } from '../../../src/core/dlq/filter.ts';
import type { EraseRequest, Erasure } from '../../../src/core/erasure/erase-request.ts';
import type { GroupInfo, GroupOverview } from '../../../src/core/groups/group-view.ts';
import type * as jobs from '../../../src/core/jobs/job-view.ts';
import type { List } from '../../../src/core/list.ts';
import type { Channel, Notification } from '../../../src/core/notifications/notification-view.ts';
import type { BlockedKey } from '../../../src/core/order/blocked-key-view.ts';
import type { DeletedQueue } from '../../../src/core/queues/deleted-queue.ts';
import type { QueueInfo, Stats, WorkerInfo } from '../../../src/core/queues/queue-view.ts';
import type { Replay } from '../../../src/core/replays/replay-view.ts';
import type { ScheduleOptions } from '../../../src/core/schedules/schedule-options.ts';
import type { CronPreview, HistoryLine, Schedule } from '../../../src/core/schedules/schedule-view.ts';
import type { Insights, InsightsRequest } from '../../../src/core/stats/insights-view.ts';
import type * as actions from '../../../src/dlq/action-schemas.ts';
import type { CausesRequest } from '../../../src/dlq/causes.ts';
import type { payloadValuesSchema } from '../../../src/dlq/payload-values.ts';
import type { Wire } from '../../../src/http/wire.ts';

/** A `GET` takes its input as the query, and any other method as the body. */
interface Endpoint<Reply, Input = never> {
  reply: Wire<Reply>;
  input: Wire<Input>;
}

type Page = Pick<Search, 'limit' | 'offset'>;

type Matching<Verb extends actions.Verb, Request = actions.MatchingRequest> = Endpoint<
  actions.MatchingResult<Verb>,
  Request
>;

/** The part of the public API that the panel uses, below `/v1`. */
interface Endpoints
  extends Record<
      `POST /admin/dlq/${actions.Verb}`,
      Endpoint<actions.SelectedResult, { ids: readonly actions.Target[] }>
    >,
    Record<`POST /admin/replays/{id}/${'pause' | 'resume' | 'cancel'}`, Endpoint<Replay>>,
    Record<`POST /admin/queues/{id}/groups/${'pause' | 'resume'}`, Endpoint<GroupInfo, { group: string | null }>>,
    Record<`POST /admin/schedules/{id}/${'pause' | 'resume'}`, Endpoint<Schedule>>,
    Record<`POST /admin/queues/{id}/${'pause' | 'resume'}`, Endpoint<QueueInfo>> {
  'GET /session': Endpoint<Caller>;
  'POST /session': Endpoint<Caller, z.input<typeof accounts.signInSchema>>;
  'DELETE /session': Endpoint<Caller>;
  'POST /setup': Endpoint<Caller, z.input<typeof accounts.setupSchema>>;
  'POST /password': Endpoint<Caller, z.input<typeof accounts.passwordChangeSchema>>;

  'GET /admin/dlq': Endpoint<entries.EntryPage, Search>;
  'GET /admin/dlq/stats': Endpoint<Stats, { queue?: string }>;
  'GET /admin/dlq/causes': Endpoint<List<CauseInfo>, CausesRequest>;
  'GET /admin/dlq/causes/{id}': Endpoint<CauseInfo>;
  'GET /admin/dlq/causes/{id}/clues': Endpoint<Clues>;
  'GET /admin/dlq/export': Endpoint<string, ExportFilter & { format: 'ndjson' | 'csv' }>;
  'GET /admin/dlq/{id}': Endpoint<z.output<typeof entries.entryDetailSchema>>;
  'POST /admin/dlq/{id}/replay': Endpoint<entries.Entry>;
  'DELETE /admin/dlq/{id}': Endpoint<entries.Entry | jobs.JobSummary, actions.Condition>;
  'POST /admin/dlq/retry-waiting': Endpoint<actions.RetryWaitingResult, actions.RetryWaitingRequest>;
  'POST /admin/dlq/replay-matching': Matching<'replay', actions.ReplayMatchingRequest>;
  'POST /admin/dlq/discard-matching': Matching<'discard'>;
  'POST /admin/dlq/restore-matching': Matching<'restore'>;
  'POST /admin/dlq/undo-matching': Matching<'undo'>;

  'GET /jobs/{id}': Endpoint<jobs.JobSummary>;
  'GET /admin/jobs': Endpoint<List<jobs.JobSummary>, JobSearch>;
  'GET /admin/jobs/{id}': Endpoint<z.output<typeof jobs.jobDetailSchema>>;
  'PATCH /admin/jobs/{id}': Endpoint<jobs.JobSummary, { runAt: Date }>;
  'GET /admin/jobs/{id}/progress': Endpoint<jobs.JobProgress>;
  'GET /admin/jobs/{id}/payload': Endpoint<unknown>;
  'GET /admin/payload-values': Endpoint<z.output<typeof payloadValuesSchema>, { ids: string; path: string }>;

  'GET /admin/replays': Endpoint<List<Replay>, Page & { open?: boolean }>;
  'GET /admin/replays/{id}': Endpoint<Replay>;
  'GET /admin/queues': Endpoint<List<QueueInfo>>;
  'GET /admin/queues/{id}': Endpoint<QueueInfo>;
  'GET /admin/queues/{id}/groups': Endpoint<GroupOverview>;
  'GET /admin/queues/{id}/groups/state': Endpoint<GroupInfo, { group: string }>;
  'GET /admin/queues/{id}/blocked-keys': Endpoint<List<BlockedKey>>;
  'DELETE /admin/queues/{id}': Endpoint<DeletedQueue>;
  'GET /admin/workers': Endpoint<List<WorkerInfo>>;
  'GET /admin/insights': Endpoint<Insights, InsightsRequest>;
  'GET /admin/audit': Endpoint<List<AuditItem>, AuditSearch>;

  'GET /admin/schedules': Endpoint<List<Schedule>, Partial<Pick<Schedule, 'status'>>>;
  'POST /admin/schedules': Endpoint<Schedule>;
  'GET /admin/schedules/{id}': Endpoint<Schedule>;
  'PATCH /admin/schedules/{id}': Endpoint<Schedule>;
  'DELETE /admin/schedules/{id}': Endpoint<Schedule>;
  'GET /admin/schedules/{id}/history': Endpoint<List<HistoryLine>, Page>;
  'POST /admin/schedules/{id}/run': Endpoint<Schedule & { jobId: string }>;
  'GET /admin/cron': Endpoint<CronPreview, Pick<ScheduleOptions, 'cron' | 'timezone'>>;
  'GET /admin/channels': Endpoint<List<Channel>>;
  'POST /admin/channels/{id}/test': Endpoint<{ id: string }>;
  'GET /admin/notifications': Endpoint<List<Notification>, Page & { channel?: string }>;

  'GET /admin/users': Endpoint<List<accounts.User>>;
  'POST /admin/users': Endpoint<accounts.User, accounts.NewUser>;
  'PATCH /admin/users/{id}': Endpoint<accounts.User, accounts.UserChange>;
  'DELETE /admin/users/{id}': Endpoint<accounts.User>;
  'GET /admin/tokens': Endpoint<List<accounts.Token>>;
  'POST /admin/erase': Endpoint<Erasure, EraseRequest>;
  'POST /admin/tokens': Endpoint<accounts.CreatedToken, accounts.NewToken>;
  'DELETE /admin/tokens/{id}': Endpoint<accounts.Token>;
}

export type EndpointName = keyof Endpoints;
export type Reply<Name extends EndpointName> = Endpoints[Name]['reply'];
export type Input<Name extends EndpointName> = Endpoints[Name]['input'];
export type Entry = Wire<entries.Entry>;
/** The API also takes one condition in place of a list, which the panel never sends. */
export type EntryFilter = Omit<Wire<Filter>, 'where'> & { where?: string[] };
/** One item of a list endpoint's reply. */
export type Item<Name extends EndpointName> = Reply<Name> extends { items: (infer One)[] } ? One : never;
