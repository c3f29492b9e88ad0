import type { Status } from '../../../src/core/jobs/status.ts';
import { nextStatus } from '../../../src/core/jobs/transitions.ts';

/** The fields of a job that decide which actions apply to it. */
export interface Actionable {
  id: string;
  status: Status;
  running: boolean;
  settling?: boolean | undefined;
  replay_id?: string | null;
}

/** The actions that apply to a job, from the engine's own table of transitions. */
export function offered({
  status,
  running,
  settling,
  replay_id,
}: Actionable): Record<'replay' | 'edit' | 'discard' | 'restore' | 'remove', boolean> {
  const stored = status === 'running' ? 'queued' : status;
  const edit = !running && Boolean(nextStatus('replay', stored));
  return {
    edit,
    replay: edit || (!running && !settling && !replay_id && Boolean(nextStatus('retryNow', stored))),
    discard: status !== 'discarded' && Boolean(nextStatus('discard', stored)),
    restore: Boolean(nextStatus('restore', stored)),
    remove: !running,
  };
}
