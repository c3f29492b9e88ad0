import './fix.css';
import { Plus, X } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useSampleFields } from '../../payloads/use-sample-fields.ts';
import { Button } from '../../ui/button.tsx';
import { Field, SelectField, TextAreaField } from '../../ui/field.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { indent } from '../entry/indent.ts';
import { jsonProblem } from '../entry/json-problem.ts';
import { FIX_ACTIONS, type FixRule, fieldProblem, isComplete, patchOf, valueProblem } from './fix-rules.ts';

/** What the user has entered. `json` is set while they write the patch by hand. */
export interface PatchDraft {
  readonly rules: readonly FixRule[];
  readonly json?: string;
}

const MODES = [
  { value: 'form', label: 'Form' },
  { value: 'json', label: 'JSON' },
] as const;

export function newRule(field = ''): FixRule {
  return { field, action: 'text', value: '' };
}

/** The draft's patch, or undefined while it is not valid. */
export function patchOfDraft({ rules, json }: PatchDraft): string | undefined {
  if (json !== undefined) return jsonProblem(json) ? undefined : json;
  return rules.every(isComplete) ? patchOf(rules) : undefined;
}

interface PatchEditorProps {
  draft: PatchDraft;
  onChange: (draft: PatchDraft) => void;
  /** The entries to fix. One of them supplies the suggested fields. */
  filter: EntryFilter;
  /** Whether to point out what is wrong. It is off until the user asks for a preview. */
  checked: boolean;
  disabled: boolean;
}

export function PatchEditor({ draft, onChange, filter, checked, disabled }: PatchEditorProps): ReactNode {
  const { rules, json } = draft;
  const list = useId();
  const fields = useSampleFields(filter);
  const setRules = (changed: readonly FixRule[]): void => onChange({ rules: changed });
  return (
    <fieldset className="patch-editor stack" aria-label="The fix" disabled={disabled}>
      <div className="row">
        <h3 className="grow">Change in each payload</h3>
        <Segmented
          label="Write the fix as"
          options={MODES}
          value={json === undefined ? 'form' : 'json'}
          onChange={(mode) =>
            onChange(mode === 'form' ? { rules } : { rules, json: json ?? indent(patchOf(rules.filter(isComplete))) })
          }
        />
      </div>
      {json === undefined ? (
        <>
          {rules.map((rule, index) => (
            <RuleFields
              key={index}
              {...{ rule, list, checked }}
              onChange={(changed) => setRules(rules.with(index, changed))}
              onRemove={rules.length > 1 ? () => setRules(rules.toSpliced(index, 1)) : undefined}
            />
          ))}
          <div>
            <Button small variant="ghost" icon={Plus} onClick={() => setRules([...rules, newRule()])}>
              Add a change
            </Button>
          </div>
        </>
      ) : (
        <TextAreaField
          label="Patch"
          className="mono"
          rows={7}
          spellCheck={false}
          hint="An object is a JSON Merge Patch, in which null removes a field. A list is a JSON Patch."
          error={checked ? jsonProblem(json) : undefined}
          value={json}
          onChange={({ target }) => onChange({ rules, json: target.value })}
        />
      )}
      <datalist id={list}>
        {fields.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </fieldset>
  );
}

interface RuleFieldsProps {
  rule: FixRule;
  /** The id of the list of suggested fields. */
  list: string;
  checked: boolean;
  onChange: (rule: FixRule) => void;
  onRemove: (() => void) | undefined;
}

function RuleFields({ rule, list, checked, onChange, onRemove }: RuleFieldsProps): ReactNode {
  const takesField = rule.action === 'copy' || rule.action === 'move';
  const typed = { className: 'mono', spellCheck: false, autoComplete: 'off' };
  return (
    <div className="fix-rule">
      <Field
        {...typed}
        label="Field"
        list={list}
        value={rule.field}
        error={checked ? fieldProblem(rule.field) : undefined}
        onChange={({ target }) => onChange({ ...rule, field: target.value })}
      />
      <SelectField
        label="Change"
        value={rule.action}
        onChange={({ target }) => onChange({ ...rule, action: target.value as FixRule['action'] })}
      >
        {Object.entries(FIX_ACTIONS).map(([action, label]) => (
          <option key={action} value={action}>
            {label}
          </option>
        ))}
      </SelectField>
      {rule.action !== 'remove' && (
        <Field
          {...typed}
          label={takesField ? 'Other field' : 'Value'}
          list={takesField ? list : undefined}
          value={rule.value}
          error={checked ? valueProblem(rule) : undefined}
          onChange={({ target }) => onChange({ ...rule, value: target.value })}
        />
      )}
      {onRemove && <Button variant="ghost" icon={X} aria-label="Drop this change" onClick={onRemove} />}
    </div>
  );
}
