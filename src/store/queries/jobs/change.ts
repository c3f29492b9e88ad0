import type { Move } from '../../../core/jobs/job-state.ts';

/** A move after which the job still exists. Any other move deletes its job. */
export type Change = Move & { readonly to: NonNullable<Move['to']> };
