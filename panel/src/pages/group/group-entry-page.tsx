import '../entry/entry.css';
import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.ts';
import { usePayloadText } from '../../payloads/use-payload-text.ts';
import { useCan } from '../../shell/session.ts';
import { StatusBadge } from '../../ui/badge.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Facts } from '../../ui/facts.tsx';
import { formatTime } from '../../ui/format.ts';
import { Card, Page } from '../../ui/page.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';
import { Timeline } from '../entry/timeline.tsx';
import { ReplayButton } from './replay-button.tsx';

const POLL_MS = 5000;

/** One entry of the user's group. */
export default function GroupEntryPage({ id }: { id: string }): ReactNode {
  const query = useRead('GET /admin/dlq/{id}', { id, every: POLL_MS });
  const seesPayloads = useCan('operator');
  const { data } = query;
  return (
    <Page
      title={id}
      back={{ href: '#/', label: 'Failures' }}
      aside={data && <StatusBadge status={data.status} running={data.running} />}
      actions={data && <ReplayButton entry={data} />}
    >
      <Loaded query={query}>
        {(entry) => (
          <div className="entry">
            <div className="stack">
              <Card title="Details">
                <Facts
                  facts={[
                    ['Queue', entry.queue],
                    ['Next retry', entry.next_retry_at && <Time key="next" at={entry.next_retry_at} due />],
                    ['Added', formatTime(entry.created_at)],
                  ]}
                />
              </Card>
              {seesPayloads && <PayloadCard id={id} version={entry.version} />}
            </div>
            <Timeline job={entry} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function PayloadCard({ id, version }: { id: string; version: number }): ReactNode {
  return (
    <Card title="Payload">
      <Loaded query={usePayloadText(id, version)}>{(text) => <CodeBlock label="Payload">{text}</CodeBlock>}</Loaded>
    </Card>
  );
}
