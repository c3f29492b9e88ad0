import { ENTRY_STATUSES } from '../jobs/status.ts';

/** For each bulk action, the statuses of the entries that it can be applied to. */
export const BULK_TAKES = {
  replay: ['pending'],
  discard: ['pending', 'retrying'],
  restore: ['discarded'],
  undo: ['discarded'],
  remove: ENTRY_STATUSES,
} as const;

/** How many entries a second a replay sends, unless it is given a rate. */
export const DEFAULT_RATE = 100;

/**
 * The number of canaries that the panel and the CLI suggest. The API sends no canaries unless the request asks for
 * them.
 */
export const DEFAULT_CANARY = 10;
