import { z } from 'zod';
import type { AttemptNotes } from '../jobs/job-view.ts';
import { LIMITS } from '../limits.ts';
import { needsExtras, searchableHeadersOf, searchablePayloadOf, testsHeader } from '../messages/searchable.ts';
import { exactText } from '../name.ts';
import { hasCode } from '../reprise-error.ts';
import type { Condition } from './condition.ts';
import { conditionMatcher } from './match-condition.ts';
import { parseCondition } from './parse-condition.ts';

const conditionText = z
  .string()
  .max(LIMITS.conditionLength, `must be at most ${LIMITS.conditionLength} characters`)
  .superRefine((text, context) => {
    try {
      parseCondition(text);
    } catch (error) {
      if (!hasCode(error, 'invalid_input')) throw error;
      context.addIssue(error.message);
    }
  });

const conditionList = z.array(conditionText).max(LIMITS.conditions, `must be at most ${LIMITS.conditions} conditions`);

/** The filters that look inside payloads and responses. What they match reveals contents, so viewers cannot use them. */
export const contentFilterShape = {
  where: z
    .preprocess((given: string | readonly string[]) => (typeof given === 'string' ? [given] : given), conditionList)
    .optional()
    .describe(
      'Conditions on the latest payload, such as order.currency=JPY, or on $headers.name. All must hold. Needs the role operator',
    ),
  text: exactText(LIMITS.searchValueLength)
    .optional()
    .describe('Text in the latest error or response, in any letter case. Needs the role operator'),
};

export interface ContentFilter {
  readonly where?: readonly string[];
  readonly text?: string;
}

export function hasContentFilter({ where, text }: ContentFilter): boolean {
  return Boolean(where?.length) || text !== undefined;
}

/** What a job is tested on. Only the parts that the filter looks at need to be given. */
export interface Contents {
  readonly payload?: string | null;
  readonly extras?: string | null;
  readonly error?: string | null;
  /** The stored notes of the latest failed attempt, as JSON. */
  readonly notes?: string | null;
}

/** Returns the function that says whether a job meets the filter. Every store's results come from it. */
export function contentMatcher({ where = [], text }: ContentFilter): (contents: Contents) => boolean {
  const matchers = where.map((condition) => jobMatcher(parseCondition(condition)));
  const pattern = text === undefined ? undefined : new RegExp(text.replace(/[$()*+./?[\\\]^{|}]/g, '\\$&'), 'iu');
  return ({ payload, extras = null, error, notes }) => {
    for (const matches of matchers) if (!matches(payload ?? '', extras)) return false;
    if (!pattern || pattern.test(error ?? '')) return true;
    const { response }: Partial<AttemptNotes> = JSON.parse(notes ?? '{}');
    return pattern.test(response?.body ?? '');
  };
}

function jobMatcher(condition: Condition): (payload: string, extras: string | null) => boolean {
  if (!testsHeader(condition)) {
    const matches = conditionMatcher(condition);
    return needsExtras(condition) ? (payload, extras) => matches(searchablePayloadOf({ payload, extras })) : matches;
  }
  const path = condition.path
    .slice(1)
    .map((step, at) => (at === 0 && typeof step === 'string' ? step.toLowerCase() : step));
  const matches = conditionMatcher({ ...condition, path });
  return (_, extras) => matches(searchableHeadersOf(extras));
}
