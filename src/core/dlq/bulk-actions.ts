import { ENTRY_STATUSES } from '../jobs/status.ts';

/** The statuses that each action by filter can take. */
export const BULK_TAKES = {
  replay: ['pending'],
  discard: ['pending', 'retrying'],
  restore: ['discarded'],
  undo: ['discarded'],
  remove: ENTRY_STATUSES,
} as const;

/** How many entries a second a replay sends, unless it is given a rate. */
export const DEFAULT_RATE = 100;

/** The canary that the panel and the command propose. The API sends none unless it is asked to. */
export const DEFAULT_CANARY = 10;
