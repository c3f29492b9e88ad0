import { BULK_TAKES } from '../../../../src/core/dlq/bulk-actions.ts';
import { ENTRY_STATUSES } from '../../../../src/core/jobs/status.ts';
import type { MatchingVerb } from '../../actions/matching-run.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import type { Place } from '../../routing/location.ts';
import { formatTime } from '../../ui/format.ts';

/** The label that the user sees for each search parameter. */
export const FILTER_LABELS: Record<keyof EntryFilter, string> = {
  q: 'Search',
  where: 'Payload',
  text: 'Error or reply',
  status: 'Status',
  queue: 'Queue',
  group: 'Group',
  order_key: 'Order key',
  integration_id: 'Integration',
  vendor: 'Vendor',
  pipeline_id: 'Pipeline',
  event_name: 'Event name',
  event_type: 'Event type',
  error_code: 'Error code',
  reason: 'Reason',
  step: 'Step',
  cause_id: 'Cause',
  replay_id: 'Replay',
  ever_in_replay: 'Ever in replay',
  audit_id: 'Audit record',
  ever_in_audit: 'Ever in audit record',
  running: 'Attempt in flight',
  from: 'From',
  to: 'To',
  time_field: 'Times apply to',
};

/**
 * Reads the filter from the URL. A misspelt parameter is kept so that the API refuses it. Dropping it would make a bulk
 * action apply to more entries than the user meant.
 */
export function filterOf({ query, lists: { where } }: Place): EntryFilter {
  const { limit: _limit, offset: _offset, cursor: _cursor, ...state } = query;
  const running = state.running === 'true' ? true : state.running === 'false' ? false : state.running;
  return {
    ...state,
    status: state.status ?? 'pending',
    ...(running !== undefined && { running }),
    ...(where.length > 0 && { where }),
  } as EntryFilter;
}

/** Narrows a filter to the statuses that an action applies to. Returns null if the filter has none of them. */
export function narrowFor(verb: MatchingVerb, filter: EntryFilter): EntryFilter | null {
  const shown: readonly string[] = filter.status === 'all' ? ENTRY_STATUSES : String(filter.status).split(/\s*,\s*/);
  const taken = BULK_TAKES[verb].filter((status) => shown.includes(status));
  return taken.length === 0 ? null : { ...filter, status: taken.join(',') };
}

/** Each part of a filter, in words. Each condition of `where` is a part. */
export function describeFilter(filter: EntryFilter): { name: keyof EntryFilter; label: string; text: string }[] {
  return (Object.keys(filter) as (keyof EntryFilter)[]).flatMap((name): ReturnType<typeof describeFilter> => {
    if (name === 'where') return (filter.where ?? []).map((text) => ({ name, label: FILTER_LABELS.where, text }));
    const value = String(filter[name]);
    const isTime = name === 'from' || name === 'to';
    const text = isTime ? formatTime(value) : name === 'status' ? value.replaceAll(',', ', ') : value;
    return [{ name, label: Object.hasOwn(FILTER_LABELS, name) ? FILTER_LABELS[name] : name, text }];
  });
}
