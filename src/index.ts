export type { Tokens } from './access/tokens.ts';
export type { Users } from './access/users.ts';
export type { CreatedToken, NewToken, NewUser, Token, User, UserChange } from './core/accounts.ts';
export type { AddManyOptions, AddOptions } from './core/add-options.ts';
export type { AuditSearch } from './core/audit-search.ts';
export type { AuditItem } from './core/audit-view.ts';
export type { CauseInfo } from './core/cause-view.ts';
export type { ChannelOptions, EmailOptions } from './core/channel-options.ts';
export type { Destination } from './core/destination.ts';
export type { Duration } from './core/duration.ts';
export type { Entry, EntryDetail, EntryPage } from './core/entry-view.ts';
export type { ExportedEntry, ImportResult } from './core/exported-entry.ts';
export type { Filter, JobSearch, Page, Search } from './core/filter.ts';
export type { Ga4Event, Ga4Options } from './core/ga4-options.ts';
export type { GoogleAdsConversion, GoogleAdsOptions } from './core/google-ads-options.ts';
export { type HandlerErrorOptions, HoldQueue, PermanentError, RetryAfter, Snooze } from './core/handler-signals.ts';
export type { Insights, InsightsRequest, Measures } from './core/insights-view.ts';
export type { Batch, BatchHandler, Handler, Job } from './core/job.ts';
export type { Attempt, JobDetail, JobSummary, Revision } from './core/job-view.ts';
export type { List } from './core/list.ts';
export type { MetaEvent, MetaOptions } from './core/meta-options.ts';
export type { NoticeEvent } from './core/notice.ts';
export type { Channel, Notification } from './core/notification-view.ts';
export { RawJson } from './core/payload.ts';
export type { EventType, PipelineDestination, PipelineOptions } from './core/pipeline-options.ts';
export type { BreakerOptions, QueueOptions, RetryOptions, WorkOptions } from './core/queue-options.ts';
export type { Counts, Held, QueueInfo, Stats, WorkerInfo } from './core/queue-view.ts';
export type { Replay } from './core/replay-view.ts';
export { RepriseError, type RepriseErrorCode } from './core/reprise-error.ts';
export type { Role } from './core/role.ts';
export type { ScheduleChange, ScheduleOptions } from './core/schedule-options.ts';
export type { CronPreview, HistoryLine, Schedule, ScheduleDetail, ScheduleRun } from './core/schedule-view.ts';
export type { EntryStatus, ErrorCode, Outcome, Reason, Status } from './core/status.ts';
export type { TlsOptions } from './core/tls-options.ts';
export type { SourceEvent } from './core/vendor-options.ts';
export type { WebhookOptions } from './core/webhook-options.ts';
export type { StepOptions } from './core/workflow-options.ts';
export type {
  Condition,
  DryRun,
  MatchingRequest,
  MatchingResult,
  ReplayMatchingRequest,
  RetryWaitingRequest,
  RetryWaitingResult,
  SelectedResult,
  Target,
} from './dlq/action-schemas.ts';
export type { CausesRequest } from './dlq/causes.ts';
export type { Dlq } from './dlq/dlq.ts';
export type { Export } from './dlq/export.ts';
export type { ReplaysRequest } from './dlq/replays.ts';
export type { AddResult } from './engine/additions.ts';
export type { JobEvent, RepriseEvents } from './engine/events.ts';
export { createReprise, type RepriseOptions } from './library/create-reprise.ts';
export type { Pipeline, PipelineEvent } from './library/pipeline.ts';
export type { Queue } from './library/queue.ts';
export type { Reprise } from './library/reprise.ts';
export type { Notifications } from './notifications/notifications.ts';
export type { SendResult, SentJob } from './pipelines/fan-out.ts';
export type { Schedules } from './schedules/schedules.ts';
