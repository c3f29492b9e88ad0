import { type BulkFilter, checkPeriod } from '../core/dlq/filter.ts';
import { ENTRY_STATUSES, type EntryStatus } from '../core/jobs/status.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Selection } from '../store/queries/dlq/entry-filter.ts';
import { QUEUED_FILTERS } from '../store/queries/dlq/queued-jobs.ts';

/**
 * The statuses that an action accepts, and the ones it uses when the filter names none. If `byDefault` is null, the
 * filter must name a status.
 */
export interface Scope {
  readonly takes: readonly EntryStatus[];
  readonly byDefault: readonly EntryStatus[] | null;
  /** Whether it also takes `queued` jobs, if the filter names that status. */
  readonly takesQueued?: boolean;
}

/** The scope of a search or an export. */
export const READING: Scope = { takes: ENTRY_STATUSES, byDefault: ['pending'] };

/**
 * Turns a filter into a selection with an explicit list of statuses. Throws if the action does not accept one of them.
 */
export function select({ status, ...rest }: BulkFilter, { takes, byDefault, takesQueued }: Scope): Selection {
  checkPeriod(rest);
  const statuses = status === 'all' ? takes : (status ?? byDefault);
  if (statuses === null) {
    throw new RepriseError(
      'invalid_input',
      `This action cannot be undone, so its filter must name a status: ${takes.join(', ')} or all.`,
    );
  }
  const wrong = statuses.find((name) => (name === 'queued' ? !takesQueued : !takes.includes(name)));
  if (wrong)
    throw new RepriseError('invalid_input', `This action takes only ${takes.join(' or ')} entries, not ${wrong} ones.`);
  if (!statuses.some((name) => name === 'queued')) return { ...rest, statuses: statuses as readonly EntryStatus[] };
  checkQueuedFilter(rest);
  return { ...rest, statuses: statuses.filter((name) => name !== 'queued'), queued: true };
}

function checkQueuedFilter(filter: object): void {
  const [name] =
    Object.entries(filter).find(([key, value]) => value !== undefined && !QUEUED_FILTERS.includes(key)) ?? [];
  if (name === undefined) return;
  throw new RepriseError(
    'invalid_input',
    `The filter ${name} is for entries, and a queued job is not one. With the status queued, filter by queue, group or ` +
      'order key, by the time of adding (from, to), or by a field of the payload (where).',
  );
}
