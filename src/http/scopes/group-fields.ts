import type { ViewerFields } from '../filter-for-viewer.ts';
import { shown } from '../viewer-fields.ts';

// What a caller with a group may see. Such a caller is usually a customer, so besides stacks, logs, step results and
// causes, it gets no names of operators and no ids of other jobs. A new field stays hidden until it is added here.

const job: ViewerFields = {
  ...shown('id queue group orderKey status running attempts createdAt dueAt'),
  held: 'null',
  blockedBy: 'null',
  waitsFor: 'null',
  blocking: 'null',
};

const contents: ViewerFields = {
  payload: 'whole',
  payloadText: 'shown',
  revisions: 'emptyList',
  result: 'null',
  resultTruncated: 'shown',
  steps: 'emptyList',
  history: {
    ...shown('number trigger revision startedAt durationMs outcome step error errorCode errorDetail'),
    ...shown('resultTruncated presumed'),
    response: 'whole',
    actor: 'null',
    stack: 'null',
    result: 'null',
    steps: 'emptyList',
    logs: 'emptyList',
  },
};

const entry: ViewerFields = {
  ...shown('id status version running settling queue group orderKey integrationId vendor pipelineId'),
  ...shown('eventName eventType messageId anonymousId userId error errorCode errorDetail reason step'),
  ...shown('attempts retriesUsed maxRetries nextRetryAt firstFailedAt lastFailedAt'),
  searchKeys: shown('path value'),
  causeId: 'null',
  replayId: 'null',
};

export const GROUP_REPLIES = {
  job,
  jobDetail: { ...job, ...contents, progress: 'null', runningAttempt: 'null' },
  entry,
  entryPage: { events: entry, ...shown('total limit offset cursor') },
  entryDetail: { ...job, ...entry, ...contents },
  payloadValues: { items: shown('id values') },
  selected: { results: { ...shown('id ok status version'), error: shown('code message') } },
  matching: shown('matched dryRun maxPerRequest asOf queued remaining applying replayId'),
} satisfies Record<string, ViewerFields>;
