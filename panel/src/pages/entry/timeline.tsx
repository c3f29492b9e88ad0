import { Clock } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { formatCount } from '../../../../src/core/text/counted.ts';
import { Badge, OUTCOMES, type Tone } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { formatDuration } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Empty } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';
import { logText } from './log-text.ts';
import type { Job } from './use-job.ts';

type Attempt = Job['history'][number];

const AT_FIRST = 20;

const TRIGGERS: Record<Attempt['trigger'], string> = {
  first: 'First run',
  automatic: 'Automatic retry',
  replay: 'Replay',
};
const STEP_TONES: Record<Attempt['steps'][number]['outcome'], Tone> = {
  succeeded: 'success',
  failed: 'danger',
  unfinished: 'neutral',
};

/** Every attempt, newest first. */
export function Timeline({ job: { history, running } }: { job: Job }): ReactNode {
  const [most, setMost] = useState(AT_FIRST);
  const attempts = history.toReversed();
  return (
    <Card title="Attempts" actions={running && <Badge tone="accent">One is in flight</Badge>}>
      {attempts.length === 0 ? (
        <Empty title="No attempt has ended yet" icon={Clock} />
      ) : (
        <ol className="timeline">
          {attempts.slice(0, most).map((attempt, index) => (
            <AttemptItem key={`${attempt.number} ${attempt.started_at}`} attempt={attempt} latest={index === 0} />
          ))}
        </ol>
      )}
      {attempts.length > most && (
        <Button onClick={() => setMost(Infinity)}>Show all {formatCount(attempts.length)}</Button>
      )}
    </Card>
  );
}

function AttemptItem({ attempt, latest }: { attempt: Attempt; latest: boolean }): ReactNode {
  const { number, trigger, actor, revision, step, steps, error, stack, response, logs, result } = attempt;
  const [outcome, tone] = OUTCOMES[attempt.outcome];
  const about = [
    TRIGGERS[trigger] + (actor ? ` by ${actor}` : ''),
    revision > 0 && `revision ${revision}`,
    `${attempt.presumed ? 'the message stayed away for' : 'took'} ${formatDuration(attempt.duration_ms)}`,
  ];
  const codes = [step && `step ${step}`, attempt.error_code, attempt.error_detail].filter(Boolean).join(' · ');
  return (
    <li data-tone={tone}>
      <div className="row">
        <h3>Attempt {number}</h3>
        <Badge tone={tone}>{attempt.presumed ? 'Presumed to have succeeded' : outcome}</Badge>
        <span className="attempt-time muted small">
          <Time at={attempt.started_at} />
        </span>
      </div>
      <p className="muted small">{about.filter(Boolean).join(' · ')}</p>
      {steps.length > 0 && (
        <ol className="row steps" aria-label="Steps">
          {steps.map(({ name, duration_ms, outcome }, index) => (
            <li key={index} data-tone={STEP_TONES[outcome]}>
              <b>{name}</b> {outcome !== 'succeeded' && outcome} {formatDuration(duration_ms)}
            </li>
          ))}
        </ol>
      )}
      {error !== null && (
        <div className="attempt-error">
          <p>{error}</p>
          <p className="mono muted">{codes}</p>
        </div>
      )}
      {response && (
        <Fold title={`Response: HTTP ${response.status}`} open={latest} text={response.body || '(no body)'} />
      )}
      {logs.length > 0 && <Fold title={`Logs (${logs.length})`} open={latest} text={logText(logs)} />}
      {stack && <Fold title="Stack" text={stack} />}
      {result !== null && result !== undefined && (
        <Fold
          title={attempt.result_truncated ? 'Result (cut: it was too large to keep)' : 'Result'}
          open={latest}
          text={attempt.result_truncated ? String(result) : JSON.stringify(result, null, 2)}
        />
      )}
    </li>
  );
}

function Fold({ title, text, open }: { title: string; text: string; open?: boolean }): ReactNode {
  return (
    <details className="fold" open={open}>
      <summary>{title}</summary>
      <CodeBlock label={title}>{text}</CodeBlock>
    </details>
  );
}
