import type { EntryFilter, Item } from '../../api/endpoints.ts';
import type { Tone } from '../../ui/badge.tsx';

export type Cause = Item<'GET /admin/dlq/causes'>;

/** A cause in one line. The reply comes first, because causes with the same error differ only in it. */
export function causeText({ pattern, reply }: Pick<Cause, 'pattern' | 'reply'>): string {
  return reply === null ? pattern : `${reply} (${pattern})`;
}

/** The filter for a cause's unresolved entries, or for all of them once none is left. */
export function entriesOf({ id, queue, counts: { pending, retrying, replaying } }: Cause): EntryFilter {
  const unresolved = retrying + replaying > 0 ? 'pending,retrying,replaying' : 'pending';
  return { status: pending + retrying + replaying > 0 ? unresolved : 'all', queue, cause_id: id };
}

export const DIRECTION_TONES: Record<Cause['direction'], Tone> = {
  rising: 'danger',
  steady: 'warning',
  falling: 'success',
  quiet: 'neutral',
};
