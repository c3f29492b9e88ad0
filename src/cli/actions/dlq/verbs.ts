import type { CommonFlags } from '../../client/with-client.ts';
import type { FilterFlags } from './filter.ts';

/** The flags of the DLQ actions. The fields after `dryRun` apply only to a replay. */
export interface ActionFlags extends CommonFlags, FilterFlags {
  readonly all?: boolean;
  readonly yes?: boolean;
  readonly ifVersion?: number;
  readonly dryRun?: boolean;
  readonly rate?: number;
  readonly canary?: number;
  readonly payload?: string;
  readonly patch?: string;
  readonly fromStep?: string;
  readonly restart?: boolean;
  readonly watch?: boolean;
}

/** The words for each action, and the name of its count in the API's result. */
export const VERBS = {
  replay: { ask: 'Replay', did: 'Queued a replay of', done: 'queued' },
  discard: { ask: 'Discard', did: 'Discarded', done: 'discarded' },
  restore: { ask: 'Restore', did: 'Restored', done: 'restored' },
  undo: { ask: 'Undo the discard of', did: 'Undid the discard of', done: 'undone' },
  remove: { ask: 'Permanently delete', did: 'Deleted', done: 'removed' },
} as const;
