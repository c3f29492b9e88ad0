import { type ReactNode, useMemo } from 'react';
import { bytesOfBase64, readableBody, readableHeaders } from '../../../../src/core/messages/readable.ts';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Facts } from '../../ui/facts.tsx';
import { Card } from '../../ui/page.tsx';
import type { Job } from './use-job.ts';

/** Where a message came from, and its headers. A plain job has none of this, and a viewer is sent none. */
export function Message({ job }: { job: Job }): ReactNode {
  const { message_origin: origin, content_type, headers } = job;
  if (!origin && !content_type && !headers) return null;
  return (
    <Card title="Message">
      <div className="stack">
        <Facts
          facts={[
            ['Origin', origin?.system],
            ['From', origin?.queue],
            ['Content type', content_type],
          ]}
        />
        <Values title="Properties" values={origin?.properties} />
        <Values title="Headers" values={headers} />
      </div>
    </Card>
  );
}

function Values({ title, values }: { title: string; values: object | undefined }): ReactNode {
  const facts = readableHeaders(values);
  if (facts.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <Facts facts={facts} />
    </>
  );
}

/** A body that is not JSON, as text or hex. */
export function Body({ id, label, base64 }: { id: string; label: string; base64: string }): ReactNode {
  const { form, text } = useMemo(() => readableBody(base64, 8), [base64]);
  function download(): void {
    const href = URL.createObjectURL(new Blob([bytesOfBase64(base64)], { type: 'application/octet-stream' }));
    Object.assign(document.createElement('a'), { href, download: `${id}.bin` }).click();
    URL.revokeObjectURL(href);
  }
  return (
    <div className="stack">
      <div className="row">
        <p className="grow muted">{form}</p>
        <Button small onClick={download}>
          Download
        </Button>
      </div>
      <CodeBlock label={label}>{text}</CodeBlock>
    </div>
  );
}
