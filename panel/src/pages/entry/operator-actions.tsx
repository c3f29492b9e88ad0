import type { ReactNode } from 'react';
import { countEntries, formatCount } from '../../../../src/core/text/counted.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { Badge } from '../../ui/badge.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';

/** The audit records of the actions on one job, including bulk actions. */
export function OperatorActions({ id }: { id: string }): ReactNode {
  const audit = useRead('GET /admin/audit', { input: { target: id, limit: 20 }, every: 15_000 });
  return (
    <Card title="Operator actions">
      <Loaded query={audit} quiet>
        {({ items, total }) => (
          <>
            {total === 0 && <p className="muted">Nobody has acted on it.</p>}
            {items.map(({ id, action, actor, at, outcome, count, message }) => (
              <div key={id} className="operator-action">
                <p className="grow">
                  <b>{sentenceCase(action)}</b> by {actor}{' '}
                  {count > 1 && <span className="muted">({countEntries(count)})</span>}
                  {outcome === 'refused' && <Badge tone="danger">Refused</Badge>}
                  {message && <span className="muted"> {message}</span>}
                </p>
                <span className="muted small">
                  <Time at={at} />
                </span>
              </div>
            ))}
            {total > items.length && (
              <a href={href(['audit'], { target: id })}>All {formatCount(total)} in the audit log</a>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
