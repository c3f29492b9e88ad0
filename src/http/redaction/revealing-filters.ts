import { MASK } from '../../core/access/redactor.ts';
import { formatPath } from '../../core/dlq/condition.ts';
import { parseCondition } from '../../core/dlq/parse-condition.ts';
import { parseId } from '../../core/id.ts';
import { readPatch } from '../../core/patch/read-patch.ts';
import type { HiddenFields } from '../../core/redaction/hidden-fields.ts';
import { hasCode } from '../../core/reprise-error.ts';
import type { Fields } from './subjects.ts';

/** For each filter, whether its matches would tell something of a hidden field. */
const REVEALS: Readonly<Record<string, (hidden: HiddenFields, given: string) => boolean>> = {
  where: (hidden, condition) => hidden.overlaps(parseCondition(condition).path),
  // An error or a response may repeat any value.
  text: () => true,
  q: (hidden, text) => hidden.hidesSearchKey && parseId('job', text) === null,
  group: (hidden) => hidden.hidesGroup,
  orderKey: (hidden) => hidden.hidesOrderKey,
  eventName: (hidden) => hidden.overlaps(['event']),
  eventType: (hidden) => hidden.overlaps(['type']),
};

/** The name of the first filter that would reveal a hidden field. */
export function findRevealingFilter(filter: Fields, hidden: readonly HiddenFields[]): string | undefined {
  return Object.keys(REVEALS).find((name) => [filter[name] ?? []].flat().some((given) => reveals(name, given, hidden)));
}

/** A stored filter, without the hidden values that an admin searched for. */
export function redactFilter(filter: Fields, hidden: readonly HiddenFields[]): Fields {
  const redact = (name: string, given: unknown): unknown => {
    if (Array.isArray(given)) return given.map((one) => redact(name, one));
    if (!reveals(name, given, hidden)) return given;
    return name === 'where' ? `${pathOf(String(given))}=${MASK}` : MASK;
  };
  return Object.fromEntries(Object.entries(filter).map(([name, given]) => [name, redact(name, given)]));
}

export function touches(patch: unknown, hidden: readonly HiddenFields[]): boolean {
  const read = readPatch(patch);
  return hidden.some((fields) => fields.isTouchedBy(read));
}

function reveals(name: string, given: unknown, hidden: readonly HiddenFields[]): boolean {
  try {
    return given !== null && given !== undefined && hidden.some((fields) => REVEALS[name]?.(fields, String(given)));
  } catch (error) {
    // An erasure may have left something that is not a condition in a stored filter.
    if (hasCode(error, 'invalid_input')) return false;
    throw error;
  }
}

function pathOf(condition: string): string {
  return formatPath(parseCondition(condition).path);
}
