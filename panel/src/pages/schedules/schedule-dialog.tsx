import { type ReactNode, useEffect, useRef, useState } from 'react';
import { isChannelQueue } from '../../../../src/core/notifications/channel-queue.ts';
import { call } from '../../api/client.ts';
import { useAction } from '../../api/use-action.ts';
import { useRead } from '../../api/use-read.ts';
import { href, navigate } from '../../routing/location.ts';
import { Dialog } from '../../ui/dialog.tsx';
import { Field, SelectField, TextAreaField } from '../../ui/field.tsx';
import { toast } from '../../ui/toasts.tsx';
import { keepLineEnds } from '../entry/keep-line-ends.ts';
import { ChannelsSection } from './channels-section.tsx';
import { bodyOf, type Draft, type DraftProps, draftOf, type Problems, problemsOf } from './draft.ts';
import { RetrySection } from './retry-section.tsx';
import type { ScheduleDetail } from './use-schedule.ts';
import { WhenSection } from './when-section.tsx';

/** Edits the given schedule, or creates a new one if none is given. */
export function ScheduleDialog({ schedule, onClose }: { schedule?: ScheduleDetail; onClose: () => void }): ReactNode {
  const [before] = useState(() => draftOf(schedule));
  const [draft, setDraft] = useState(before);
  const top = useRef<HTMLDivElement>(null);
  const save = useAction(
    (sent: Draft) =>
      schedule
        ? call('PATCH /admin/schedules/{id}', { id: schedule.name, bodyText: bodyOf(sent, before) })
        : call('POST /admin/schedules', { bodyText: bodyOf(sent) }),
    {
      inline: true,
      onDone({ name }) {
        onClose();
        toast(`${schedule ? 'Saved' : 'Created'} ${name}.`);
        if (!schedule) navigate(href(['schedules', name]));
      },
    },
  );
  useEffect(() => {
    const form = save.error && top.current?.closest('form');
    form?.querySelector<HTMLElement>('[aria-invalid]')?.focus();
    form?.querySelector('[role=alert]')?.scrollIntoView({ block: 'center' });
  }, [save.error]);

  const refused = Object.entries(problemsOf(save.error)) as [keyof Draft, string][];
  // A field's error is about the value that was sent, so it is hidden once the user changes that value.
  const problems: Problems = Object.fromEntries(refused.filter(([field]) => draft[field] === save.variables?.[field]));
  const change = (changes: Partial<Draft>): void => setDraft((now) => ({ ...now, ...changes }));
  const parts = { draft, problems, change };
  const unsaved = JSON.stringify(draft) !== JSON.stringify(before);
  return (
    <Dialog
      wide
      unsaved={unsaved}
      title={schedule ? `Edit ${schedule.name}` : 'New schedule'}
      submit={schedule ? 'Save' : 'Create'}
      disabled={schedule && !unsaved}
      busy={save.isPending}
      error={refused.length === 0 ? save.error : null}
      onSubmit={() => save.mutate(draft)}
      onClose={onClose}
    >
      <div className="fields" ref={top}>
        {!schedule && (
          <Field
            label="Name"
            required
            autoComplete="off"
            placeholder="nightly-import"
            value={draft.name}
            error={problems.name}
            onChange={({ target }) => change({ name: target.value })}
          />
        )}
        <QueueField {...parts} />
      </div>
      <WhenSection {...parts} />
      <TextAreaField
        label="Payload"
        className="mono"
        rows={3}
        spellCheck={false}
        hint="JSON. Each run gets it exactly as you write it."
        value={draft.payload}
        error={problems.payload}
        onChange={({ target }) => change({ payload: keepLineEnds(before.payload, target.value) })}
      />
      <RetrySection {...parts} />
      <ChannelsSection {...parts} />
    </Dialog>
  );
}

function QueueField({ draft: { queue }, problems, change }: DraftProps): ReactNode {
  const { data, error } = useRead('GET /admin/queues');
  // A channel's queue is not offered, because it can hold only that channel's notifications.
  const queues = data?.items.filter(({ name }) => !isChannelQueue(name)) ?? [];
  const names = new Set([...queues.map(({ name }) => name), ...(queue ? [queue] : [])]);
  const unserved = queues.some(({ name, workers }) => name === queue && workers === 0);
  return (
    <SelectField
      label="Queue"
      required
      hint={
        data && names.size === 0
          ? 'There are no queues. Declare one in reprise.yaml or in code.'
          : unserved && 'No worker serves it now, so its runs would wait.'
      }
      value={queue}
      error={problems.queue ?? error?.message}
      onChange={({ target }) => change({ queue: target.value })}
    >
      <option value="" disabled>
        Choose a queue or workflow
      </option>
      {[...names].map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </SelectField>
  );
}
