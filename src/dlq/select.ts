import { checkPeriod, type ParsedFilter } from '../core/dlq/filter.ts';
import { ENTRY_STATUSES, type EntryStatus } from '../core/jobs/status.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Selection } from '../store/queries/dlq/entry-filter.ts';

/**
 * The statuses that an action accepts, and the ones it uses when the filter names none. If `byDefault` is null, the
 * filter must name a status.
 */
export interface Scope {
  readonly takes: readonly EntryStatus[];
  readonly byDefault: readonly EntryStatus[] | null;
}

/** The scope of a search or an export. */
export const READING: Scope = { takes: ENTRY_STATUSES, byDefault: ['pending'] };

/**
 * Turns a filter into a selection with an explicit list of statuses. Throws if the action does not accept one of them.
 */
export function select({ status, ...rest }: ParsedFilter, { takes, byDefault }: Scope): Selection {
  checkPeriod(rest);
  const statuses = status === 'all' ? takes : (status ?? byDefault);
  if (statuses === null) {
    throw new RepriseError(
      'invalid_input',
      `This action cannot be undone, so its filter must name a status: ${takes.join(', ')} or all.`,
    );
  }
  const wrong = statuses.find((name) => !takes.includes(name));
  if (wrong)
    throw new RepriseError('invalid_input', `This action takes only ${takes.join(' or ')} entries, not ${wrong} ones.`);
  return { ...rest, statuses };
}
