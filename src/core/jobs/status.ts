/** The statuses of a job that has failed or been discarded, and so has a DLQ entry. */
export const ENTRY_STATUSES = ['retrying', 'pending', 'replaying', 'resolved', 'discarded'] as const;
export type EntryStatus = (typeof ENTRY_STATUSES)[number];

/** Every status of a job. */
export const STATUSES = ['queued', 'running', 'succeeded', ...ENTRY_STATUSES] as const;
export type Status = (typeof STATUSES)[number];

/** `running` is never stored: it is a `queued` job under a lease. */
export type StoredStatus = Exclude<Status, 'running'>;

/** Why an entry became a dead letter. */
export const REASONS = ['exhausted', 'permanent', 'expired', 'crash_loop'] as const;
export type Reason = (typeof REASONS)[number];

/** The kind of a failure. The error's own code is its `detail`. */
export const ERROR_CODES = ['delivery_failed', 'permanent', 'timeout', 'expired', 'crash_loop'] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

/** How an attempt ended. `aborted` is an attempt that an operator's discard cut short. */
export const OUTCOMES = ['succeeded', 'failed', 'aborted', 'lease_lost'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export function isEntryStatus(status: StoredStatus): status is EntryStatus {
  return status !== 'queued' && status !== 'succeeded';
}

/** The status that users see. */
export function shownStatus(status: StoredStatus, leased: boolean): Status {
  return status === 'queued' && leased ? 'running' : status;
}
