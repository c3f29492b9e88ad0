import { type ReactNode, useId, useState } from 'react';
import { useRead } from '../../api/use-read.ts';
import { useCaller } from '../../shell/session.ts';
import { formatList } from '../../ui/format.ts';
import { Segmented } from '../../ui/segmented.tsx';
import type { DraftProps } from './draft.ts';

const MODES = [
  { value: 'usual', label: 'By event' },
  { value: 'chosen', label: 'Chosen channels' },
  { value: 'nobody', label: 'Nobody' },
] as const;

/**
 * Chooses the channels that are notified about the schedule. Null means the channels that subscribe to each event, and
 * an empty list means none.
 */
export function ChannelsSection({ draft: { notify, queue }, problems, change }: DraftProps): ReactNode {
  const noteId = useId();
  const { data, error } = useRead('GET /admin/channels');
  const [first] = useState(notify);
  const [mode, setMode] = useState<(typeof MODES)[number]['value']>(
    notify === null ? 'usual' : notify.length > 0 ? 'chosen' : 'nobody',
  );
  const channels = data?.items ?? [];
  // A chosen channel that is no longer declared is listed too, so that the user can deselect it.
  const names = [...new Set([...channels.map(({ name }) => name), ...(first ?? []), ...(notify ?? [])])];
  const usual = channels
    .filter(({ events, queues }) => events.includes('run_failed') && (!queues || queues.includes(queue)))
    .map(({ name }) => name);
  const problem = problems.notify ?? error?.message;

  const hasScope = useCaller().queues !== undefined;

  function note(): string {
    if (hasScope) return 'Your access is limited to some queues, so you cannot see or add channels.';
    if (data && names.length === 0)
      return 'There are no channels, so nobody is told. Declare one in reprise.yaml or in code.';
    if (notify?.length === 0) return 'Nobody is told when a run fails, or when the schedule is suspended.';
    const allRemoved = data && !channels.some(({ name }) => notify?.includes(name));
    if (notify && !allRemoved)
      return 'These channels get every notification about this schedule, whichever events they subscribe to.';
    const told = usual.length > 0 ? formatList(usual) : 'nobody';
    const rule = notify ? 'None of these is declared any more, so each' : 'Each';
    return `${rule} event goes to the channels that take it.${data ? ` A failed run is told to ${told}.` : ''}`;
  }

  return (
    <fieldset className="form-section">
      <legend>Notify</legend>
      <Segmented
        label="Who is told"
        options={MODES}
        value={mode}
        onChange={(next) => {
          if (next === mode) return;
          setMode(next);
          change({ notify: next === 'usual' ? null : next === 'chosen' ? (first ?? []) : [] });
        }}
      />
      {mode === 'chosen' && (
        <div className="channel-choices">
          {names.map((name) => (
            <label key={name}>
              <input
                type="checkbox"
                checked={notify?.includes(name) ?? false}
                aria-invalid={problems.notify?.includes(`"${name}".`) || undefined}
                aria-describedby={noteId}
                onChange={({ target }) =>
                  change({ notify: names.filter((one) => (one === name ? target.checked : notify?.includes(one))) })
                }
              />{' '}
              {name}{' '}
              <span className="muted small">
                {channels.find((channel) => channel.name === name)?.kind ?? (data && 'no longer declared')}
              </span>
            </label>
          ))}
        </div>
      )}
      <output id={noteId} className={problem ? 'field-error small' : 'muted small'}>
        {problem ?? note()}
      </output>
    </fieldset>
  );
}
