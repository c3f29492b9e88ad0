import type { ReactNode } from 'react';
import { parseCondition } from '../../../src/core/dlq/parse-condition.ts';
import type { EntryFilter } from '../api/endpoints.ts';
import { PathList, type PathListProps } from './path-list.tsx';
import { useSampleFields } from './use-sample-fields.ts';

const HINT = (
  <>
    Such as <code>order.currency=JPY</code>, <code>total&gt;100</code>, <code>note~urgent</code>,{' '}
    <code>!customer.email</code> (missing), <code>total:string</code> or <code>items.*.sku!=A1</code>. All must hold.
  </>
);

type ConditionFieldsProps = Pick<PathListProps, 'lines' | 'onChange' | 'checked'> & {
  /** One entry that this matches supplies the suggested fields. */
  filter: EntryFilter;
};

/** Inputs for the conditions of the `where` filter. */
export function ConditionFields({ filter, ...list }: ConditionFieldsProps): ReactNode {
  const suggestions = useSampleFields(filter, { anyElement: true });
  return <PathList label="Payload condition" hint={HINT} parse={parseCondition} suggestions={suggestions} {...list} />;
}
