import { ChevronLeft, ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Entry } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { PayloadView } from '../../payloads/payload-view.tsx';
import { usePayloadText } from '../../payloads/use-payload-text.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { StatusBadge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Card } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';
import { type Cause, entriesOf } from './cause.ts';

const SAMPLES = 10;

/** The cause's latest entries, one at a time. They are not polled, so that a payload stays while it is being read. */
export function Samples({ cause }: { cause: Cause }): ReactNode {
  const query = useRead('GET /admin/dlq', { input: { ...entriesOf(cause), limit: SAMPLES } });
  const [turns, setTurns] = useState(0);
  const isOperator = useCan('operator');
  const entries = query.data?.events ?? [];
  const index = ((turns % entries.length) + entries.length) % entries.length;
  const entry = entries[index];
  return (
    <Card
      title="Samples"
      actions={
        entries.length > 1 && (
          <>
            <Button small icon={ChevronLeft} aria-label="Previous sample" onClick={() => setTurns(index - 1)} />
            <span className="muted small" role="status">
              {index + 1} of {entries.length}
            </span>
            <Button small icon={ChevronRight} aria-label="Next sample" onClick={() => setTurns(index + 1)} />
          </>
        )
      }
    >
      <Loaded query={query}>
        {() =>
          entry ? (
            <>
              <div className="row">
                <a className="mono" href={href(['jobs', entry.id])}>
                  {entry.id}
                </a>
                <StatusBadge {...entry} />
                <span className="muted small">
                  Failed <Time at={entry.last_failed_at} />
                </span>
              </div>
              {entry.error !== cause.pattern && <p className="clamp">{entry.error}</p>}
              {isOperator ? (
                <Contents entry={entry} cause={cause} />
              ) : (
                <p className="muted">Payloads, replies and clues need the role operator.</p>
              )}
            </>
          ) : (
            <Empty title="This cause has no entries left" />
          )
        }
      </Loaded>
    </Card>
  );
}

function Contents({ entry: { id, version }, cause }: { entry: Entry; cause: Cause }): ReactNode {
  const history = useRead('GET /admin/dlq/{id}', { id }).data?.history;
  const response = history?.findLast(({ outcome }) => outcome === 'failed')?.response;
  return (
    <Loaded query={usePayloadText(id, version)}>
      {(text) => (
        <>
          <PayloadView text={text} listWith={(added) => href([], { ...entriesOf(cause), ...added })} />
          {response?.body && (
            <>
              <h3>Reply: HTTP {response.status}</h3>
              <CodeBlock label="Reply">{response.body}</CodeBlock>
            </>
          )}
        </>
      )}
    </Loaded>
  );
}
