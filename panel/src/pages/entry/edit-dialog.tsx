import { type ReactNode, useState } from 'react';
import { DONE } from '../../actions/outcome.ts';
import { call } from '../../api/client.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Loaded } from '../../ui/states.tsx';
import { toast } from '../../ui/toasts.tsx';
import { indent } from './indent.ts';
import { jsonProblem } from './json-problem.ts';
import { type Job, usePayload } from './use-job.ts';

export function EditDialog({ job, onClose }: { job: Job; onClose: () => void }): ReactNode {
  const payload = usePayload(job);
  const [edited, setEdited] = useState<string>();

  async function replay(): Promise<void> {
    const problem = jsonProblem(edited ?? '');
    if (problem) throw new Error(problem);
    await call('POST /admin/dlq/{id}/replay', { id: job.id, bodyText: `{"payload":${edited}}` });
  }

  return (
    <ActionDialog
      title={`Edit and replay ${job.id}`}
      wide
      submit="Save and replay"
      disabled={edited === undefined || edited === payload.data}
      act={replay}
      onDone={() => toast(DONE.replay(`${job.id} with the new payload`))}
      onClose={onClose}
    >
      <Loaded query={payload}>
        {(text) => (
          <>
            <textarea
              className="mono"
              aria-label="Payload"
              rows={16}
              spellCheck={false}
              value={edited ?? text}
              onChange={({ target }) => setEdited(target.value)}
            />
            <div className="row">
              <p className="grow muted">
                It is sent as you write it, as a new revision with its own delivery id. The earlier payload is kept.
              </p>
              <Button small onClick={() => setEdited(indent(edited ?? text))}>
                Indent
              </Button>
            </div>
          </>
        )}
      </Loaded>
    </ActionDialog>
  );
}
