import type { Result } from '../../core/jobs/decide-outcome.ts';
import type { JobState } from '../../core/jobs/job-state.ts';
import type { WaitGroup } from '../wait-group.ts';
import type { Isolation } from './isolation.ts';
import type { LeaseKeeper } from './lease-keeper.ts';
import type { PayloadBudget } from './payload-budget.ts';
import type { Recorder } from './recorder.ts';

/** What all the queues of one process share. */
export interface WorkerServices {
  readonly recorder: Recorder;
  readonly leases: LeaseKeeper;
  readonly isolation: Isolation;
  readonly payloads: PayloadBudget;
  /** Claims in flight, and claimed jobs whose outcome is not yet committed. */
  readonly inFlight: WaitGroup;
  /** Called when entries of a bulk replay have been claimed, so that the replay can release its next entries. */
  onReplayClaimed(): void;
  /** Called when a pull worker's attempt is found to have passed its queue's timeout. */
  onPullTimeout(job: JobState, result: Result): void;
}
