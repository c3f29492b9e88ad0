import type { EntryStatus } from '../../../core/jobs/status.ts';

/** An entry that a selection matched. */
export interface EntryMatch {
  readonly id: number;
  readonly version: number;
  readonly lastFailedAt: number;
  readonly status: EntryStatus;
  readonly causeId: string | null;
}
