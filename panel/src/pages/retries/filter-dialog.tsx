import { type ReactNode, useState } from 'react';
import { parseCondition } from '../../../../src/core/dlq/parse-condition.ts';
import { ERROR_CODES, REASONS } from '../../../../src/core/jobs/status.ts';
import type { EventType } from '../../../../src/core/pipelines/pipeline-options.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { ConditionFields } from '../../payloads/condition-fields.tsx';
import { isValidList, typedLines } from '../../payloads/path-list.tsx';
import { useUrlState } from '../../routing/use-url-state.ts';
import { useCan } from '../../shell/session.ts';
import { Dialog } from '../../ui/dialog.tsx';
import { Field, SelectField, type Values } from '../../ui/field.tsx';
import { fromLocal, TIME_INPUT, toLocal } from '../../ui/local-time.ts';
import { FILTER_LABELS } from './filter.ts';

/** This repeats a list in src/core, because importing that list would add its file's validators to the bundle. */
const EVENT_TYPES: readonly EventType[] = ['track', 'page', 'screen', 'identify', 'group', 'alias'];
const TIMES = ['from', 'to'] as const;

/** A form for the search parameters that the status buttons and the search box do not set. */
export function FilterDialog({ filter, onClose }: { filter: EntryFilter; onClose: () => void }): ReactNode {
  const [state, setState] = useUrlState();
  const queues = useRead('GET /admin/queues').data?.items ?? [];

  const [backwards, setBackwards] = useState(false);
  const [conditions, setConditions] = useState(filter.where ?? []);
  const [checked, setChecked] = useState(false);
  const seesPayloads = useCan('operator');

  /** Drops the spaces around a value, unless they are part of a queue's name. */
  const trimmed = (value = ''): string => (queues.some(({ name }) => name === value) ? value : value.trim());

  function apply(values: Values): void {
    const [from, to] = TIMES.map((name) => fromLocal(values[name], state[name]));
    if (from && to && Date.parse(from) > Date.parse(to)) {
      setBackwards(true);
      return;
    }
    setChecked(true);
    if (!isValidList(conditions, parseCondition)) return;
    const texts = Object.entries(values).map(([name, value]) => [name, trimmed(value)]);
    setState({ ...Object.fromEntries(texts), from, to, where: typedLines(conditions), integration_id: undefined });
    onClose();
  }

  const text = (name: keyof EntryFilter, suggestions: readonly string[] = [], value = state[name]): ReactNode => (
    <div>
      <Field
        label={FILTER_LABELS[name]}
        name={name}
        defaultValue={value}
        list={suggestions.length > 0 ? `known-${name}` : undefined}
        autoComplete="off"
      />
      <datalist id={`known-${name}`}>
        {[...new Set(suggestions)].map((suggestion) => (
          <option key={suggestion} value={suggestion} />
        ))}
      </datalist>
    </div>
  );
  const choice = (name: keyof EntryFilter, options: Record<string, string>): ReactNode => (
    <SelectField label={FILTER_LABELS[name]} name={name} defaultValue={state[name]}>
      {Object.entries({ '': 'Any', ...options }).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </SelectField>
  );
  const asTheyAre = (values: readonly string[]): Record<string, string> =>
    Object.fromEntries(values.map((value) => [value, value]));

  return (
    <Dialog title="Filters" wide submit="Apply" onSubmit={apply} onClose={onClose}>
      {seesPayloads && (
        <>
          <ConditionFields
            filter={{ queue: filter.queue, cause_id: filter.cause_id, status: 'all' }}
            lines={conditions}
            onChange={setConditions}
            checked={checked}
          />
          {text('text')}
        </>
      )}
      <div className="fields">
        {text(
          'queue',
          queues.map(({ name }) => name),
          state.queue ?? state.integration_id,
        )}
        {text(
          'vendor',
          queues.flatMap(({ vendor }) => vendor ?? []),
        )}
        {text('group')}
        {text('order_key')}
        {text('step')}
        {text('pipeline_id')}
        {text('event_name')}
        {text('event_type', EVENT_TYPES)}
        {choice('error_code', asTheyAre(ERROR_CODES))}
        {choice('reason', asTheyAre(REASONS))}
        {choice('running', { true: 'Yes', false: 'No' })}
        {text('cause_id')}
        {text('replay_id')}
        {text('ever_in_replay')}
        {text('ever_in_audit')}
        {text('audit_id')}
        {TIMES.map((name) => (
          <Field
            key={name}
            label={FILTER_LABELS[name]}
            name={name}
            {...TIME_INPUT}
            defaultValue={toLocal(state[name])}
            error={backwards && name === 'to' ? 'To must not be before From.' : undefined}
            onChange={() => setBackwards(false)}
          />
        ))}
        {choice('time_field', { '': 'The latest failure', first_failed_at: 'The first failure' })}
      </div>
    </Dialog>
  );
}
