import './schedules.css';
import { Pencil, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { call } from '../../api/client.ts';
import { useRead } from '../../api/use-read.ts';
import { href, navigate } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { CopyButton } from '../../ui/copy-button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Facts } from '../../ui/facts.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';
import { toast } from '../../ui/toasts.tsx';
import { HeldBanner } from '../queues/held-banner.tsx';
import { HistoryCard } from './history-card.tsx';
import { ScheduleControls } from './schedule-controls.tsx';
import { ScheduleDialog } from './schedule-dialog.tsx';
import { NextRetry, ScheduleState } from './schedule-state.tsx';
import {
  channelsInWords,
  formatTick,
  retriesInWords,
  type Schedule,
  SOURCES,
  visibleName,
  whySuspended,
} from './schedule-words.ts';
import { type ScheduleDetail, useSchedule } from './use-schedule.ts';

export default function SchedulePage({ id }: { id: string }): ReactNode {
  const query = useSchedule(id);
  const { data } = query;
  const canAct = useCan('operator');
  return (
    <Page
      title={visibleName(id)}
      back={{ href: '#/schedules', label: 'Schedules' }}
      aside={data && <ScheduleState schedule={data} />}
      description={data && `${data.description} (${data.timezone})`}
      actions={
        data &&
        canAct && (
          <>
            <ScheduleControls schedule={data} />
            {data.source === 'api' && <Changes schedule={data} />}
          </>
        )
      }
    >
      <Loaded query={query}>
        {(schedule) => (
          <>
            {schedule.status === 'suspended' && <Suspension schedule={schedule} />}
            {schedule.unfinished_queue && <HeldRun queue={schedule.unfinished_queue} />}
            <div className="columns">
              <Settings schedule={schedule} />
              <div className="stack">
                <NextRuns schedule={schedule} />
                <Payload text={schedule.payloadText} />
              </div>
            </div>
            <HistoryCard name={id} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Changes({ schedule }: { schedule: ScheduleDetail }): ReactNode {
  const { name } = schedule;
  const [open, setOpen] = useState<'edit' | 'delete'>();
  const close = (): void => setOpen(undefined);
  return (
    <>
      <Button icon={Pencil} onClick={() => setOpen('edit')}>
        Edit
      </Button>
      <Button icon={Trash2} onClick={() => setOpen('delete')}>
        Delete
      </Button>
      {open === 'edit' && <ScheduleDialog schedule={schedule} onClose={close} />}
      {open === 'delete' && (
        <ActionDialog
          danger
          title={`Delete ${name}?`}
          submit="Delete the schedule"
          act={() => call('DELETE /admin/schedules/{id}', { id: name })}
          onDone={() => {
            navigate('#/schedules', { replace: true });
            toast(`Deleted ${name}.`);
          }}
          onClose={close}
        >
          <p>
            <b>This is permanent.</b> The jobs of its runs stay, and an unfinished run carries on.
          </p>
          <p className="muted">To stop it for a while, pause it instead.</p>
        </ActionDialog>
      )}
    </>
  );
}

function Suspension({ schedule }: { schedule: Schedule }): ReactNode {
  const { data } = useRead('GET /admin/schedules/{id}/history', { id: schedule.name, input: { limit: 10 } });
  const failure = data?.items.find(({ error }) => error !== null);
  return (
    <Notice tone="danger">
      <b>{whySuspended(schedule)}.</b> The schedule is suspended, and will not run until it is resumed.
      {failure && <p className="clamp">Latest error: {failure.error}</p>}
    </Notice>
  );
}

/** Says why the unfinished run is not starting, if its queue is held. */
function HeldRun({ queue }: { queue: string }): ReactNode {
  const held = useRead('GET /admin/queues/{id}', { id: queue, every: 5000 }).data?.held;
  return held && <HeldBanner held={[held]} />;
}

function Settings({ schedule }: { schedule: Schedule }): ReactNode {
  const { name, source, queue, cron, timezone, retries, suspend_after, failures } = schedule;
  return (
    <Card title="Settings" actions={<a href={href(['audit'], { target: name })}>Audit log</a>}>
      <Facts
        facts={[
          [
            'Queue',
            <a key="queue" href={href(['queues', queue])}>
              {queue}
            </a>,
          ],
          ['Cron', <code key="cron">{cron}</code>],
          ['Time zone', timezone],
          ['On failure', retriesInWords(retries)],
          ['Suspends', suspend_after === 0 ? 'Never' : `After ${counted(suspend_after, 'failed run')} in a row`],
          ['Failed in a row', failures > 0 && formatCount(failures)],
          [
            'Notifies',
            <a key="notifies" href="#/notifications">
              {channelsInWords(schedule)}
            </a>,
          ],
        ]}
      />
      {source !== 'api' && (
        <p className="muted">
          It is set in {SOURCES[source]}, so change or delete it there. Here it can be paused, resumed and run.
        </p>
      )}
    </Card>
  );
}

function NextRuns({ schedule }: { schedule: Schedule }): ReactNode {
  const { next_runs, timezone, status, unfinished_job_id } = schedule;
  return (
    <Card title="Next runs">
      {next_runs.length === 0 ? (
        <p className="muted">None while it is {status}.</p>
      ) : (
        <ul className="next-runs">
          {next_runs.map((at) => (
            <li key={at} className="row">
              <span className="grow">{formatTick(at, timezone)}</span>
              <span className="muted">
                <Time due at={at} />
              </span>
            </li>
          ))}
        </ul>
      )}
      {unfinished_job_id && (
        <p className="muted">
          No other run starts until <a href={href(['jobs', unfinished_job_id])}>{unfinished_job_id}</a> has finished.
        </p>
      )}
      <NextRetry schedule={schedule} />
    </Card>
  );
}

function Payload({ text }: { text: string | undefined }): ReactNode {
  return (
    <Card title="Payload" actions={text && <CopyButton text={text} what="payload" />}>
      {text ? <CodeBlock label="Payload">{text}</CodeBlock> : <p className="muted">Payloads need the role operator.</p>}
    </Card>
  );
}
