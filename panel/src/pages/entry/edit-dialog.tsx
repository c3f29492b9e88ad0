import { type ReactNode, useState } from 'react';
import { type RerunOptions, rerunFields } from '../../../../src/core/steps/rerun.ts';
import { DONE } from '../../actions/outcome.ts';
import { call } from '../../api/client.ts';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { toast } from '../../ui/toasts.tsx';
import { ReplayStart } from './from-step-dialog.tsx';
import { indent } from './indent.ts';
import { jsonProblem } from './json-problem.ts';
import { keepLineEnds } from './keep-line-ends.ts';
import { type Job, usePayload, versionOf } from './use-job.ts';

export function EditDialog({ job, onClose }: { job: Job; onClose: () => void }): ReactNode {
  // The job is kept as it was when the dialog opened, so that polling cannot change the text that is being edited.
  const [opened] = useState(job);
  const payload = usePayload(opened);
  const [edited, setEdited] = useState<string>();
  const [seenVersion, setSeenVersion] = useState(versionOf(opened));
  const [start, setStart] = useState<RerunOptions>({});
  const unsaved = edited !== undefined && edited !== payload.data;
  const version = versionOf(job);

  async function replay(): Promise<void> {
    const problem = jsonProblem(edited ?? '');
    if (problem) throw new Error(problem);
    const fields = JSON.stringify({ if_version: seenVersion, ...rerunFields(start) });
    await call('POST /admin/dlq/{id}/replay', {
      id: job.id,
      bodyText: `${fields.slice(0, -1)},"payload":${edited}}`,
    });
  }

  return (
    <ActionDialog
      title={`Edit and replay ${job.id}`}
      wide
      submit="Save and replay"
      unsaved={unsaved}
      disabled={!unsaved || version !== seenVersion}
      act={replay}
      onDone={() => toast(DONE.replay(`${job.id} with the new payload`))}
      onClose={onClose}
    >
      {version !== versionOf(opened) && (
        <Notice tone="warning">
          <div className="stack">
            <p role="alert">Someone has acted on this entry since you began to edit it.</p>
            {job.revisions.length > opened.revisions.length && <NewerPayload job={job} />}
            <label className="row">
              <input
                type="checkbox"
                checked={version === seenVersion}
                onChange={({ target }) => setSeenVersion(versionOf(target.checked ? job : opened))}
              />
              Save my edit anyway
            </label>
          </div>
        </Notice>
      )}
      <Loaded query={payload}>
        {(text) => (
          <>
            <textarea
              className="mono"
              aria-label="Payload"
              rows={16}
              spellCheck={false}
              value={edited ?? text}
              onChange={({ target }) => setEdited(keepLineEnds(text, target.value))}
            />
            <div className="row">
              <p className="grow muted">
                It is sent as you write it, as a new revision with its own delivery id. The earlier payload is kept.
              </p>
              <Button small onClick={() => setEdited(keepLineEnds(text, indent(edited ?? text)))}>
                Indent
              </Button>
            </div>
          </>
        )}
      </Loaded>
      <ReplayStart job={job} value={start} onChange={setStart} />
    </ActionDialog>
  );
}

function NewerPayload({ job }: { job: Job }): ReactNode {
  return (
    <>
      <p>{job.revisions.at(-1)?.replaced_by} saved this payload, which yours would replace:</p>
      <Loaded query={usePayload(job)}>{(text) => <CodeBlock label="The newer payload">{text}</CodeBlock>}</Loaded>
    </>
  );
}
