import { parseId } from '../id.ts';

// An operator's request may name a person: in a filter, as a group, or as a mistaken id that a refusal then quotes.
// These values are hidden from viewers, and are stored apart from the audit record so that erasure can delete them.

/** The filters whose values may name a person. */
export const PERSONAL_FILTERS: readonly string[] = ['q', 'where', 'text', 'group', 'orderKey'];

const GROUP_ACTIONS = ['pause_group', 'resume_group'];
const JOB_ACTIONS = ['replay', 'edit_and_replay', 'discard', 'restore', 'undo', 'remove'];

/** The part of a filter that may name a person, or with `personal` false the rest. */
export function partOfFilter(filter: object, personal: boolean): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(filter).filter(
      ([name, value]) => value !== undefined && PERSONAL_FILTERS.includes(name) === personal,
    ),
  );
}

/** The targets of an audited action, without a group's name and without text that was given in place of a job's id. */
export function impersonalTargets(action: string, targets: readonly string[]): readonly string[] {
  if (GROUP_ACTIONS.includes(action)) return targets.slice(0, 1);
  return JOB_ACTIONS.includes(action) ? targets.filter((target) => parseId('job', target) !== null) : targets;
}
