import { ANY, type Condition, formatPath, type JsonType } from '../../../../src/core/dlq/condition.ts';

const COMPARISONS = { '<': 'is less than', '<=': 'is at most', '>': 'is more than', '>=': 'is at least' };
const MATCHES = { '=': 'is', '!=': 'is not', '~': 'contains' };
const TYPES: Record<JsonType, string> = {
  string: 'text',
  number: 'a number',
  boolean: 'true or false',
  null: 'null',
  object: 'an object',
  array: 'a list',
};

/** A condition as its field, and what it says of that field: `order.total` and "is more than 100". */
export function clueInWords(condition: Condition): { field: string; says: string } {
  const where = condition.path.includes(ANY) ? ' in some element' : '';
  return { field: formatPath(condition.path), says: predicateOf(condition) + where };
}

function predicateOf(condition: Condition): string {
  if (!('value' in condition)) return condition.operator === 'missing' ? 'is missing or null' : 'is present';
  const { operator, value } = condition;
  if (operator === ':') return `is ${TYPES[value]}`;
  return operator === '=' || operator === '!=' || operator === '~'
    ? `${MATCHES[operator]} ${JSON.stringify(value)}`
    : `${COMPARISONS[operator]} ${value}`;
}
