import { type ReactNode, useMemo, useState } from 'react';
import { useCan } from '../../shell/session.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { CopyButton } from '../../ui/copy-button.tsx';
import { formatTime } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { Loaded } from '../../ui/states.tsx';
import { indent } from './indent.ts';
import { type Job, usePayload } from './use-job.ts';

const LAYOUTS = [
  { value: 'exact', label: 'Exact' },
  { value: 'indented', label: 'Indented' },
] as const;

export function Payload({ job }: { job: Job }): ReactNode {
  if (useCan('operator')) return <ShownPayload job={job} />;
  return (
    <Card title="Payload">
      <p className="muted">Payloads, responses and logs need the role operator.</p>
    </Card>
  );
}

function ShownPayload({ job }: { job: Job }): ReactNode {
  const { revisions } = job;
  const payload = usePayload(job);
  const text = payload.data;
  const [layout, setLayout] = useState<(typeof LAYOUTS)[number]['value']>('exact');
  const shown = useMemo(() => (text && layout === 'indented' ? indent(text) : text), [text, layout]);
  return (
    <Card
      title={revisions.length === 0 ? 'Payload' : `Payload, revision ${revisions.length}`}
      actions={
        text !== undefined && (
          <>
            <Segmented label="Layout" options={LAYOUTS} value={layout} onChange={setLayout} />
            <CopyButton text={text} what="payload" />
          </>
        )
      }
    >
      <Loaded query={{ ...payload, data: shown }}>{(shown) => <CodeBlock label="Payload">{shown}</CodeBlock>}</Loaded>
      {revisions.toReversed().map(({ revision, payload_text, replaced_at, replaced_by }) => {
        const name = revision === 0 ? 'original payload' : `payload of revision ${revision}`;
        return (
          <details key={revision} className="fold">
            <summary>The {name}</summary>
            <CodeBlock label={`The ${name}`}>{payload_text}</CodeBlock>
            <div className="row">
              <p className="grow muted small">
                Replaced by {replaced_by}, {formatTime(replaced_at)}
              </p>
              <CopyButton text={payload_text} what={name} />
            </div>
          </details>
        );
      })}
    </Card>
  );
}
