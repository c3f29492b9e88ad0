export type { Tokens } from './access/tokens.ts';
export type { Users } from './access/users.ts';
export type { CreatedToken, NewToken, NewUser, Token, User, UserChange } from './core/access/accounts.ts';
export type { AuditSearch } from './core/access/audit-search.ts';
export type { AuditItem } from './core/access/audit-view.ts';
export type { Role } from './core/access/role.ts';
export type { ScopeInput } from './core/access/scope.ts';
export type {
  Bridge,
  BridgeConnection,
  DeadLetter,
  KnownOutcomes,
  Outgoing,
  PresumedOutcomes,
  Received,
  Sent,
  SentOutcome,
  TargetState,
} from './core/bridges/bridge.ts';
export type { BullmqOptions } from './core/bridges/bullmq-options.ts';
export type { RabbitMqOptions } from './core/bridges/rabbitmq-options.ts';
export type { SqsOptions } from './core/bridges/sqs-options.ts';
export type { Destination } from './core/destinations/destination.ts';
export type { Endpoint, EndpointOptions } from './core/destinations/endpoint-options.ts';
export type { Ga4Event, Ga4Options } from './core/destinations/ga4-options.ts';
export type { GoogleAdsConversion, GoogleAdsOptions } from './core/destinations/google-ads-options.ts';
export type { MetaEvent, MetaOptions } from './core/destinations/meta-options.ts';
export type { TlsOptions } from './core/destinations/tls-options.ts';
export type { SourceEvent } from './core/destinations/vendor-options.ts';
export type { WebhookOptions } from './core/destinations/webhook-options.ts';
export type { StepOptions } from './core/destinations/workflow-options.ts';
export type { CauseInfo } from './core/dlq/cause-view.ts';
export type { Clue, Clues } from './core/dlq/clue-view.ts';
export type { EditInput, EditResult } from './core/dlq/edited-entry.ts';
export type { Entry, EntryDetail, EntryPage } from './core/dlq/entry-view.ts';
export type { ExportedEntry, ImportResult } from './core/dlq/exported-entry.ts';
export type { Filter, JobSearch, Page, Search } from './core/dlq/filter.ts';
export type { Duration } from './core/duration.ts';
export type { EraseRequest, Erasure } from './core/erasure/erase-request.ts';
export type { RateLimitOptions } from './core/flow/rate-limit.ts';
export type { GroupOptions } from './core/groups/group-options.ts';
export type { GroupInfo, GroupOverview } from './core/groups/group-view.ts';
export type { AddFailedOptions, AddManyOptions, AddOptions } from './core/jobs/add-options.ts';
export {
  type HandlerErrorOptions,
  HoldQueue,
  PermanentError,
  RetryAfter,
  Snooze,
} from './core/jobs/handler-signals.ts';
export type {
  Batch,
  BatchHandler,
  Handler,
  Job,
  JobStepOptions,
  Middleware,
  ResumingJob,
  StepContext,
} from './core/jobs/job.ts';
export type { JobChange } from './core/jobs/job-change.ts';
export type { JobHold } from './core/jobs/job-hold.ts';
export type { Attempt, JobDetail, JobSummary, Revision } from './core/jobs/job-view.ts';
export type { JsonOf } from './core/jobs/json-of.ts';
export { RawJson } from './core/jobs/payload.ts';
export type { RetryOptions } from './core/jobs/retry-options.ts';
export type { EntryStatus, ErrorCode, Outcome, Reason, Status } from './core/jobs/status.ts';
export type { List } from './core/list.ts';
export type { HeaderValue, MessageHeaders } from './core/messages/headers.ts';
export type { Message, MessageMetadata, MessageOrigin } from './core/messages/message.ts';
export type { ChannelOptions, EmailOptions } from './core/notifications/channel-options.ts';
export type { NoticeEvent } from './core/notifications/notice.ts';
export type { Channel, Notification } from './core/notifications/notification-view.ts';
export type { BlockedKey } from './core/order/blocked-key-view.ts';
export type { OrderOptions } from './core/order/order-options.ts';
export type { EventType, PipelineDestination, PipelineOptions } from './core/pipelines/pipeline-options.ts';
export type { DeletedQueue } from './core/queues/deleted-queue.ts';
export type { BreakerOptions, QueueOptions, WorkOptions } from './core/queues/queue-options.ts';
export type { Counts, Held, QueueInfo, Stats, WorkerInfo } from './core/queues/queue-view.ts';
export type { AutoReplayOptions } from './core/replays/auto-replay.ts';
export type { Replay } from './core/replays/replay-view.ts';
export { RepriseError, type RepriseErrorCode } from './core/reprise-error.ts';
export type { ScheduleChange, ScheduleOptions } from './core/schedules/schedule-options.ts';
export type {
  CronPreview,
  HistoryLine,
  Schedule,
  ScheduleDetail,
  ScheduleRun,
} from './core/schedules/schedule-view.ts';
export type { Insights, InsightsRequest, Measures } from './core/stats/insights-view.ts';
export type { RerunOptions } from './core/steps/rerun.ts';
export type { JobStep, StepPlan } from './core/steps/step-view.ts';
export type {
  Condition,
  DryRun,
  MatchingRequest,
  MatchingResult,
  PatchPreview,
  ReplayMatchingRequest,
  RetryWaitingRequest,
  RetryWaitingResult,
  SelectedResult,
  Target,
} from './dlq/action-schemas.ts';
export type { CausesRequest } from './dlq/causes.ts';
export type { Dlq } from './dlq/dlq.ts';
export type { Export } from './dlq/export.ts';
export type { JobEvent, RepriseEvents } from './engine/events.ts';
export type { AddResult } from './engine/jobs/additions.ts';
export { createReprise, type RepriseOptions } from './library/create-reprise.ts';
export type { Pipeline, PipelineEvent } from './library/pipeline.ts';
export type { Queue } from './library/queue.ts';
export type { Reprise } from './library/reprise.ts';
export type { Worker } from './library/worker.ts';
export type { Notifications } from './notifications/notifications.ts';
export type { SendResult, SentJob } from './pipelines/fan-out.ts';
export type { ReplaysRequest } from './replays/replays.ts';
export type { Schedules } from './schedules/schedules.ts';
