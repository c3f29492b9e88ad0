import './payloads.css';
import { type ReactNode, useMemo } from 'react';
import { formatPath } from '../../../src/core/dlq/condition.ts';
import { counted } from '../../../src/core/text/counted.ts';
import { jsonChanges } from './json-changes.ts';
import { shortened } from './json-node.ts';

const MOST_SHOWN = 50;

interface PayloadDifferenceProps {
  label: string;
  before: string;
  after: string;
}

/** Shows each field that differs between two payloads, with its old and new value. */
export function PayloadDifference({ label, before, after }: PayloadDifferenceProps): ReactNode {
  const changes = useMemo(() => jsonChanges(before, after), [before, after]);
  if (changes.length === 0)
    return <p className="muted">{before === after ? 'Nothing changes.' : 'Only the spacing or the order differs.'}</p>;
  return (
    <ul className="difference mono" aria-label={label}>
      {changes.slice(0, MOST_SHOWN).map((change, index) => {
        const name = change.path.length === 0 ? 'The whole payload' : formatPath(change.path);
        return (
          <li key={index}>
            {change.before !== undefined && (
              <del data-tone="danger">
                <span className="visually-hidden">Before: </span>
                {name}: <b>{shortened(change.before)}</b>
              </del>
            )}
            {change.after !== undefined && (
              <ins data-tone="success">
                <span className="visually-hidden">After: </span>
                {name}: <b>{shortened(change.after)}</b>
              </ins>
            )}
          </li>
        );
      })}
      {changes.length > MOST_SHOWN && (
        <li className="difference-rest muted">And {counted(changes.length - MOST_SHOWN, 'more field')}</li>
      )}
    </ul>
  );
}
