import type { Reply } from '../../api/endpoints.ts';
import type { UrlState } from '../../routing/use-url-state.ts';
import type { Tone } from '../../ui/badge.tsx';

type Stats = Reply<'GET /admin/dlq/stats'>;

interface View {
  value: keyof Stats;
  label: string;
  note: string;
  tone: Tone;
  query: { status: string; running?: string };
}

/** Each view has a card and a status button. Its `value` is the name of its count in the stats. */
export const VIEWS = [
  { value: 'pending', label: 'Pending', note: 'Needs you', tone: 'danger', query: { status: 'pending' } },
  {
    value: 'waiting_to_retry',
    label: 'Waiting to retry',
    note: 'Runs by itself',
    tone: 'warning',
    query: { status: 'retrying', running: 'false' },
  },
  {
    value: 'retrying_now',
    label: 'Retrying now',
    note: 'In flight',
    tone: 'accent',
    query: { status: 'retrying,replaying', running: 'true' },
  },
  {
    value: 'resolved',
    label: 'Resolved',
    note: 'Recovered',
    tone: 'success',
    query: { status: 'resolved' },
  },
  {
    value: 'discarded',
    label: 'Discarded',
    note: 'Set aside',
    tone: 'neutral',
    query: { status: 'discarded' },
  },
] as const satisfies readonly View[];

const DAY_MS = 86_400_000;
/**
 * The link for "the last day" has a fixed start time, so that it keeps its meaning when it is shared. The page treats
 * the link as "the last day" for this long after it was made.
 */
const DRIFT_MS = 3_600_000;

export function isView(query: View['query'], { status = 'pending', running }: UrlState): boolean {
  return query.status === status && query.running === running;
}

export function lastDayQuery(now: number): UrlState {
  return { status: 'all', time_field: 'first_failed_at', from: new Date(now - DAY_MS).toISOString() };
}

export function isLastDay({ status, time_field, from = '', to }: UrlState): boolean {
  const drift = Math.abs(Date.now() - DAY_MS - Date.parse(from));
  return status === 'all' && time_field === 'first_failed_at' && !to && drift < DRIFT_MS;
}
