import { type ReactNode, useState } from 'react';
import { parseCondition } from '../../../../src/core/dlq/parse-condition.ts';
import { syntaxProblem } from '../../payloads/syntax-problem.tsx';
import { usePlace } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { useCan } from '../../shell/session.ts';
import { SearchBox } from '../../ui/search-box.tsx';

const SCOPES = { q: 'Id', where: 'Payload field', text: 'Error or reply' } as const;

export type SearchScope = keyof typeof SCOPES;

interface FilterSearchProps {
  scope: SearchScope;
  onScope: (scope: SearchScope) => void;
}

/** The search box. An operator can also search payloads, errors and replies with it. */
export function FilterSearch({ scope, onScope }: FilterSearchProps): ReactNode {
  const [state, setState] = useUrlState();
  return (
    <>
      {useCan('operator') && (
        <select aria-label="Look in" value={scope} onChange={({ target }) => onScope(target.value as SearchScope)}>
          {Object.entries(SCOPES).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
      {scope === 'q' && (
        <SearchBox
          label="Search"
          placeholder="Job, message, user or anonymous id"
          value={state.q}
          // A user who searches for an id wants that entry in any status.
          onSearch={(q) => setState(q && !state.status ? { q, status: 'all' } : { q })}
        />
      )}
      {scope === 'text' && (
        <SearchBox
          label="Search errors and replies"
          placeholder="Any part of it, in any letter case"
          value={state.text}
          onSearch={(text) => setState({ text })}
        />
      )}
      {scope === 'where' && <ConditionBox />}
    </>
  );
}

/** Adds a condition to the URL's `where`, or says what is wrong with it. */
export function ConditionBox(): ReactNode {
  const [, setState] = useUrlState();
  const { where } = usePlace().lists;
  const [problem, setProblem] = useState<ReactNode>();
  const [typed, setTyped] = useState('');

  function add(condition: string): void {
    const found = condition && syntaxProblem(condition, parseCondition);
    setProblem(found);
    if (found || !condition) return;
    setState({ where: [...where, condition] });
    setTyped('');
  }

  return (
    <>
      <SearchBox
        label="Add a condition"
        placeholder="order.currency=JPY, total>100, !email"
        value={typed}
        onType={setTyped}
        onSearch={add}
      />
      {problem && <p className="search-problem field-error small">{problem}</p>}
    </>
  );
}
