import sql from 'sql-template-tag';
import type { Move } from '../../../core/jobs/job-state.ts';
import { equalsInput } from '../../lookups.ts';
import { inputOf, integer, type Statement, text } from '../../statement.ts';

/** Stores the new extras of the jobs whose moves change them. */
export function extrasStatements(moves: readonly Move[]): Statement[] {
  const changed = moves.filter(({ extras }) => extras !== undefined);
  if (changed.length === 0) return [];
  return [
    {
      input: inputOf(changed, { id: integer(({ from }) => from.id), extras: text(({ extras }) => extras ?? null) }),
      sql: sql`update reprise_jobs as j set extras = input.extras from input where ${equalsInput('j.id', 'id')}`,
    },
  ];
}
