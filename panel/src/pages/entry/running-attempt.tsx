import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Facts } from '../../ui/facts.tsx';
import { Card } from '../../ui/page.tsx';
import { Time } from '../../ui/time.tsx';
import { logText } from './log-text.ts';

const POLL_MS = 1000;

/** What the attempt in flight has reported. It shows nothing for a handler that does not call `job.progress`. */
export function RunningAttempt({ id }: { id: string }): ReactNode {
  const { data } = useRead('GET /admin/jobs/{id}/progress', { id, every: POLL_MS });
  if (!data?.running_attempt) return null;
  const { started_at, step, logs } = data.running_attempt;
  return (
    <Card title="Attempt in flight">
      <div className="stack">
        <Facts
          facts={[
            ['Started', <Time key="started" at={started_at} />],
            ['Step', step],
            ['Progress', data.progress !== null && <Progress key="progress" value={data.progress} />],
          ]}
        />
        {logs.length > 0 && <CodeBlock label="Log so far">{logText(logs)}</CodeBlock>}
      </div>
    </Card>
  );
}

/** A number from 0 to 100 is taken as a percentage. */
function Progress({ value }: { value: unknown }): ReactNode {
  if (typeof value === 'string') return value;
  if (typeof value !== 'number' || value < 0 || value > 100) return <code>{JSON.stringify(value)}</code>;
  return (
    <span className="row">
      <progress aria-label="Progress" max={100} value={value} />
      {Math.round(value * 100) / 100}
    </span>
  );
}
