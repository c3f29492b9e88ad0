import { Send } from 'lucide-react';
import type { ReactNode } from 'react';
import { holdReasonOf } from '../../../../src/core/flow/hold-reason.ts';
import { call } from '../../api/client.ts';
import { useAction } from '../../api/use-action.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { type Job, useJob } from '../entry/use-job.ts';

const BLOCKS = {
  paused: "the channel's queue is paused",
  no_worker: 'no live process sends for this channel',
  breaker: "the channel's breaker is open",
  bridge: 'its bridge is down',
  blocked: 'an earlier dead letter blocks it',
};

/** Sends a test message to a channel, and follows its job. */
export function TestButton({ name, queue }: { name: string; queue: string }): ReactNode {
  const { mutate, isPending, data, reset } = useAction(() => call('POST /admin/channels/{id}/test', { id: name }));
  return (
    <>
      <Button small icon={Send} busy={isPending} onClick={() => mutate()}>
        Send test
      </Button>
      {data && (
        <Dialog title={`A test of ${name}`} onClose={reset}>
          <Progress id={data.id} queue={queue} />
        </Dialog>
      )}
    </>
  );
}

function Progress({ id, queue }: { id: string; queue: string }): ReactNode {
  return (
    <>
      <div aria-live="polite">
        <Loaded query={useJob(id)}>{(job) => <Outcome job={job} queue={queue} />}</Loaded>
      </div>
      <p className="muted">
        It goes out like any other notification, as <a href={href(['jobs', id])}>{id}</a>.
      </p>
    </>
  );
}

function Outcome({ job: { status, history }, queue }: { job: Job; queue: string }): ReactNode {
  if (status === 'succeeded' || status === 'resolved')
    return (
      <Notice tone="success">
        <b>Sent.</b> The other side accepted it.
      </Notice>
    );
  if (status === 'queued' || status === 'running') return <Waiting queue={queue} />;
  const headline = { retrying: 'It failed, and will be retried.', discarded: 'It was discarded.' }[status as string];
  const { error, response } = history.at(-1) ?? {};
  return (
    <>
      <Notice tone="danger">
        <b>{headline ?? 'It failed.'}</b> {error}
      </Notice>
      {response?.body && (
        <>
          <p>Its reply:</p>
          <CodeBlock label="Reply">{response.body}</CodeBlock>
        </>
      )}
    </>
  );
}

function Waiting({ queue }: { queue: string }): ReactNode {
  const { data } = useRead('GET /admin/queues/{id}', { id: queue, every: 2000 });
  const block = data && holdReasonOf({ ...data, breakerOpen: Boolean(data.breaker?.opened_at) });
  if (!block) return <Notice>Sending…</Notice>;
  return (
    <Notice tone="warning">
      <b>Not sent yet.</b> It waits, as {BLOCKS[block]}.
    </Notice>
  );
}
