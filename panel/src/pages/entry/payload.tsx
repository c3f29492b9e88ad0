import type { ReactNode } from 'react';
import { PayloadDifference } from '../../payloads/payload-difference.tsx';
import { PayloadView } from '../../payloads/payload-view.tsx';
import { href, readPlace } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { CopyButton } from '../../ui/copy-button.tsx';
import { formatTime } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Loaded } from '../../ui/states.tsx';
import { lastView } from '../retries/last-view.ts';
import { Body, Message } from './message.tsx';
import { type Job, usePayload } from './use-job.ts';

export function Payload({ job }: { job: Job }): ReactNode {
  if (useCan('operator')) {
    return (
      <>
        <Message job={job} />
        {job.body_base64 !== undefined && job.payload === null ? (
          <Card title="Body">
            <Body id={job.id} label="Body" base64={job.body_base64} />
          </Card>
        ) : (
          <ShownPayload job={job} />
        )}
      </>
    );
  }
  return (
    <Card title="Payload">
      <p className="muted">Payloads, responses and logs need the role operator.</p>
    </Card>
  );
}

/** The list of the jobs that are like this one. A job that never failed is not on the Retries page. */
function listLike(job: Job, added: { where?: string; column?: string }): string {
  const { query, lists } = readPlace(lastView.get());
  if (added.column) return href([], { ...query, ...lists, column: [...lists.column, added.column] });
  if ('due_at' in job) return href(['queues', job.queue], { status: job.status, where: added.where });
  return href([], { status: job.status, queue: job.queue, where: added.where, column: lists.column });
}

function ShownPayload({ job }: { job: Job }): ReactNode {
  const { revisions } = job;
  return (
    <Card title={revisions.length === 0 ? 'Payload' : `Payload, revision ${revisions.length}`}>
      <Loaded query={usePayload(job)}>
        {(text) => (
          <>
            <PayloadView text={text} listWith={(added) => listLike(job, added)} />
            {revisions
              .map((earlier, index) => (
                <Revision
                  key={earlier.revision}
                  id={job.id}
                  earlier={earlier}
                  text={revisions[index + 1]?.payload_text ?? text}
                />
              ))
              .reverse()}
          </>
        )}
      </Loaded>
    </Card>
  );
}

/** What an edit changed, and the payload that it replaced. */
function Revision({ id, earlier, text }: { id: string; earlier: Job['revisions'][number]; text: string }): ReactNode {
  const { revision, payload_text, body_base64, replaced_at, replaced_by } = earlier;
  const name = revision === 0 ? 'original payload' : `payload of revision ${revision}`;
  return (
    <div className="revision stack">
      <h3>
        Revision {revision + 1}{' '}
        <span className="muted small">
          by {replaced_by}, {formatTime(replaced_at)}
        </span>
      </h3>
      <PayloadDifference label={`Changes in revision ${revision + 1}`} before={payload_text} after={text} />
      <details className="fold">
        <summary>The {name}</summary>
        {body_base64 === undefined ? (
          <>
            <CodeBlock label={`The ${name}`}>{payload_text}</CodeBlock>
            <CopyButton text={payload_text} what={name} />
          </>
        ) : (
          <Body id={id} label={`The ${name}`} base64={body_base64} />
        )}
      </details>
    </div>
  );
}
