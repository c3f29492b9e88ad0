import { raw, type Sql } from 'sql-template-tag';
import { parseId } from '../../../core/id.ts';

/**
 * The numbers in these public ids, as a list for `in (…)`. Text that is no job's id matches nothing. They are written
 * into the statement, because D1 takes at most 100 parameters.
 */
export function jobIdList(ids: readonly string[]): Sql {
  return raw(ids.map((id) => parseId('job', id) ?? 0).join(', ') || '0');
}
