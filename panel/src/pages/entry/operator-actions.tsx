import type { ReactNode } from 'react';
import { LIMITS } from '../../../../src/core/limits.ts';
import { countEntries, formatCount } from '../../../../src/core/text/counted.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { Badge } from '../../ui/badge.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';

const MOST_SHOWN = 20;

/** The audit records of the actions on one job, including bulk actions. Reads, such as this page's own, are left out. */
export function OperatorActions({ id }: { id: string }): ReactNode {
  const audit = useRead('GET /admin/audit', { input: { target: id, limit: LIMITS.pageSize }, every: 15_000 });
  const records = audit.data?.items ?? [];
  const actions = records.filter(({ action }) => action !== 'read_payload');
  return (
    <Card title="Operator actions">
      <Loaded query={audit} quiet>
        {({ total }) => (
          <>
            {actions.length === 0 && total === records.length && <p className="muted">Nobody has acted on it.</p>}
            {actions.slice(0, MOST_SHOWN).map(({ id, action, actor, at, outcome, count, message }) => (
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
            {(total > records.length || actions.length > MOST_SHOWN) && (
              <a href={href(['audit'], { target: id })}>All {formatCount(total)} in the audit log</a>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
