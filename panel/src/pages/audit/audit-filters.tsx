import './audit.css';
import type { ReactNode } from 'react';
import { useUrlState } from '../../routing/use-url-state.ts';
import { Button } from '../../ui/button.tsx';
import { Field, onSubmitValues, SelectField, type Values } from '../../ui/field.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { fromLocal, TIME_INPUT, toLocal } from '../../ui/local-time.ts';

export const AUDIT_FILTERS = ['actor', 'target', 'action', 'outcome', 'from', 'to'] as const;

/** The actions that the filter always offers, even when no record on the page has them. */
const USUAL_ACTIONS = [
  ...['replay', 'discard', 'restore', 'undo', 'remove'].flatMap((verb) => [verb, `${verb}_matching`]),
  ...['edit', 'edit_and_replay', 'retry_waiting', 'export', 'import'],
  ...['pause_queue', 'resume_queue', 'delete_queue', 'pause_replay', 'resume_replay', 'cancel_replay', 'halt_replay'],
  ...['create', 'update', 'delete', 'pause', 'resume', 'run'].map((verb) => `${verb}_schedule`),
  'test_channel',
  ...['set_up', 'sign_in', 'sign_out', 'change_password'],
  ...['create_user', 'update_user', 'remove_user', 'create_token', 'revoke_token'],
];

export function AuditFilters({ seenActions }: { seenActions: readonly string[] }): ReactNode {
  const [state, setState] = useUrlState();
  const actions = [...new Set([...USUAL_ACTIONS, ...seenActions, ...(state.action ? [state.action] : [])])].sort();
  const apply = ({ actor, target, from, to, ...rest }: Values): void =>
    setState({
      ...rest,
      actor: actor?.trim(),
      target: target?.trim(),
      from: fromLocal(from, state.from),
      to: fromLocal(to, state.to),
    });
  const field = (name: string, value = state[name]) => ({ name, defaultValue: value ?? '' });
  // The key changes with the URL, so the fields are reset when the user follows a link.
  const form = JSON.stringify(AUDIT_FILTERS.map((name) => state[name]));
  return (
    <form className="audit-filters" aria-label="Filters" onSubmit={onSubmitValues(apply)}>
      <div key={form}>
        <Field label="Who" placeholder="A user or a token" {...field('actor')} />
        <Field label="Target" placeholder="An id or a name" {...field('target')} />
        <SelectField label="Action" {...field('action')}>
          {options(actions)}
        </SelectField>
        <SelectField label="Outcome" {...field('outcome')}>
          {options(['done', 'dry_run', 'refused'])}
        </SelectField>
        <Field label="From" {...TIME_INPUT} {...field('from', toLocal(state.from))} />
        <Field label="Before" {...TIME_INPUT} {...field('to', toLocal(state.to))} />
      </div>
      <Button type="submit" variant="primary">
        Filter
      </Button>
    </form>
  );
}

function options(values: readonly string[]): ReactNode {
  return ['', ...values].map((value) => (
    <option key={value} value={value}>
      {sentenceCase(value || 'any')}
    </option>
  ));
}
