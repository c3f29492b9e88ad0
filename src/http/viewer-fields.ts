import type { AuditItem } from '../core/access/audit-view.ts';
import { impersonalTargets, PERSONAL_FILTERS } from '../core/access/personal-values.ts';
import type { ViewerFields } from './filter-for-viewer.ts';

// What a viewer may see of each kind of reply. The names are written out, and not taken from the schemas, so that a new
// field stays hidden until someone adds it here. Payloads, and whatever a handler returned, received or logged, are hidden.

/** Rules that show the named fields. The names are separated by spaces. */
export function shown(...lines: string[]): ViewerFields {
  return Object.fromEntries(lines.flatMap((line) => line.split(' ')).map((name) => [name, 'shown']));
}

/** The rules for a list of items with its total. */
export function listFields(items: ViewerFields): ViewerFields {
  return { items, total: 'shown' };
}

export const CALLER_FIELDS = shown('redactedQueues kind name role queues group');

const JOB_HOLD_FIELDS: ViewerFields = { ...shown('held blockedBy waitsFor'), blocking: shown('count ids') };

export const JOB_FIELDS: ViewerFields = {
  ...shown('id queue group orderKey status running settling attempts createdAt dueAt'),
  ...JOB_HOLD_FIELDS,
};

const ATTEMPT_FIELDS: ViewerFields = {
  ...shown('number trigger actor revision startedAt durationMs outcome'),
  ...shown('step error errorCode errorDetail stack resultTruncated presumed'),
  steps: shown('name durationMs outcome'),
  logs: 'emptyList',
  response: 'null',
  result: 'null',
};

const CONTENT_FIELDS: ViewerFields = {
  payload: 'omitted',
  headers: 'omitted',
  contentType: 'omitted',
  messageOrigin: 'omitted',
  bodyBase64: 'omitted',
  revisions: { ...shown('revision replacedAt replacedBy attempts'), payloadText: 'omitted', bodyBase64: 'omitted' },
  result: 'null',
  resultTruncated: 'shown',
  steps: { ...shown('id name status position inside generation attempt doneAt'), result: 'omitted' },
  history: ATTEMPT_FIELDS,
};

export const JOB_PROGRESS_FIELDS: ViewerFields = {
  progress: 'null',
  runningAttempt: { ...shown('startedAt step'), steps: shown('name durationMs outcome'), logs: 'emptyList' },
};

export const JOB_DETAIL_FIELDS: ViewerFields = { ...JOB_FIELDS, ...JOB_PROGRESS_FIELDS, ...CONTENT_FIELDS };

const ENTRY_FIELDS: ViewerFields = {
  ...shown('id status version running settling queue group orderKey integrationId vendor pipelineId'),
  ...shown('eventName eventType messageId anonymousId userId'),
  ...shown('error errorCode errorDetail reason step causeId'),
  ...shown('attempts retriesUsed maxRetries nextRetryAt replayId firstFailedAt lastFailedAt'),
  searchKeys: shown('path value'),
};

export const ENTRY_PAGE_FIELDS: ViewerFields = { events: ENTRY_FIELDS, ...shown('total limit offset cursor') };

export const ENTRY_DETAIL_FIELDS: ViewerFields = {
  ...ENTRY_FIELDS,
  createdAt: 'shown',
  ...JOB_HOLD_FIELDS,
  ...CONTENT_FIELDS,
};

const ENTRY_COUNT_FIELDS = shown('retrying pending replaying resolved discarded');

export const CAUSE_FIELDS: ViewerFields = {
  ...shown('id queue step errorCode errorDetail pattern count firstSeenAt lastSeenAt trend direction hint'),
  ...shown('retries curedByRetry replays curedByReplay edits curedByEdit nextAutoReplayAt'),
  reply: 'null',
  counts: ENTRY_COUNT_FIELDS,
  sample: shown('id error'),
};

const FILTER_FIELDS: ViewerFields = {
  ...shown('ids status queue integrationId vendor pipelineId eventName eventType errorCode reason step causeId'),
  ...shown('replayId everInReplay auditId everInAudit running from to timeField'),
  // A viewer sees that these were given. Without them, the filter would seem to take more than it did.
  ...Object.fromEntries(PERSONAL_FILTERS.map((name) => [name, () => '[hidden]'])),
};

export const AUDIT_FIELDS: ViewerFields = {
  ...shown('id at actor action outcome count'),
  targets: (targets: string[], { action }: AuditItem) => impersonalTargets(action, targets),
  // A refusal may quote the request.
  message: (message: string | null, { outcome }: AuditItem) => (outcome === 'refused' ? null : message),
  filter: FILTER_FIELDS,
};

const PROGRESS_FIELDS = shown('total sent resolved failed left returned rejected blocked');

export const REPLAY_FIELDS: ViewerFields = {
  ...shown('id status actor rate canary createdAt endedAt'),
  patchText: 'null',
  rejections: 'emptyList',
  ...PROGRESS_FIELDS,
  filter: FILTER_FIELDS,
  ...shown('fromStep restart'),
  causes: { ...shown('causeId queue step pattern canaries verdict reason'), reply: 'null', ...PROGRESS_FIELDS },
};

const COUNT_FIELDS = { ...ENTRY_COUNT_FIELDS, ...shown('queued running succeeded retryingNow waitingToRetry') };

const HELD_FIELDS = shown('queue reason count since');

export const STATS_FIELDS: ViewerFields = { ...COUNT_FIELDS, ...shown('held total last24h'), heldQueues: HELD_FIELDS };

export const QUEUE_FIELDS: ViewerFields = {
  ...shown('name paused closed kind vendor resume concurrency timeoutMs workers oldestDueAt'),
  retry: { ...shown('maxRetries jitter ttlMs'), waits: shown('baseMs factor maxMs') },
  rateLimit: shown('max perMs'),
  globalConcurrency: 'shown',
  groups: { ...shown('by concurrency'), rateLimit: shown('max perMs') },
  order: shown('by onDeadLetter'),
  autoReplay: shown('afterMs rate canary tries'),
  breaker: shown('state recentFailures reason openedAt nextProbeAt failures cooldownMs maxCooldownMs holdForMs'),
  bridge: shown('source error downSince settling'),
  held: HELD_FIELDS,
  counts: COUNT_FIELDS,
};

export const GROUP_FIELDS: ViewerFields = {
  ...shown('name paused due hasMoreDue running held'),
  breaker: shown('state recentFailures reason openedAt nextProbeAt'),
};

export const GROUP_OVERVIEW_FIELDS: ViewerFields = {
  largest: GROUP_FIELDS,
  failing: GROUP_FIELDS,
  held: GROUP_FIELDS,
  ...shown('failingCount heldCount'),
};

export const BLOCKED_KEY_FIELDS = shown('group orderKey blockedBy waiting');

export const WORKER_FIELDS = shown('id host pid queues startedAt seenAt');

const MEASURE_FIELDS: ViewerFields = {
  ...shown('attempts succeeded failed errorRate firstFailures recovered deadLetters unrecovered recoveryRate'),
  durationMs: shown('p50 p95 p99'),
};

export const INSIGHTS_FIELDS: ViewerFields = {
  ...shown('from to intervalMs'),
  total: MEASURE_FIELDS,
  series: { ...shown('at'), ...MEASURE_FIELDS },
  queues: { ...shown('queue'), ...MEASURE_FIELDS },
  steps: { ...shown('queue step'), ...MEASURE_FIELDS },
};

export const CRON_PREVIEW_FIELDS = shown('description nextRuns');

const RUN_FIELDS = shown('number jobId trigger actor dueAt status skipped nextRetryAt');

export const SCHEDULE_FIELDS: ViewerFields = {
  ...shown('name status source queue cron timezone retries suspendAfter notify removedChannels'),
  ...shown('nextRunAt failures unfinishedJobId unfinishedQueue'),
  ...CRON_PREVIEW_FIELDS,
  recentRuns: RUN_FIELDS,
};

export const SCHEDULE_DETAIL_FIELDS: ViewerFields = { ...SCHEDULE_FIELDS, payload: 'omitted' };

export const HISTORY_LINE_FIELDS: ViewerFields = {
  ...shown('attempt replayedBy startedAt lateMs durationMs outcome step error'),
  run: RUN_FIELDS,
};

export const CHANNEL_FIELDS = shown('name kind source events queues schedules queue workers paused error');

export const NOTIFICATION_FIELDS = shown('id channel event title createdAt status error');
