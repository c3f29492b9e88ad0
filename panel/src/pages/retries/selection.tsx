import { X } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { countEntries, formatCount } from '../../../../src/core/text/counted.ts';
import { actOnIds } from '../../actions/act-on-ids.ts';
import { RemoveDialog } from '../../actions/remove-dialog.tsx';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { narrowFor } from './filter.ts';
import { useSelectionKeys } from './use-selection-keys.ts';

export interface Selection {
  readonly ids: ReadonlySet<string>;
  /** The filter that they were ticked under. */
  readonly filter: EntryFilter;
  set(ids: readonly string[], selected: boolean): void;
}

/** The ticked entries. They outlast polls and paging, but not a change of filter, which would hide them. */
export function useSelection(filter: EntryFilter): Selection {
  const key = JSON.stringify(filter);
  const [state, setState] = useState({ key, ids: new Set<string>() });
  if (state.key !== key) setState({ key, ids: new Set() });
  return {
    ids: state.ids,
    filter,
    set: (ids, selected) =>
      setState((before) => {
        const next = new Set(before.ids);
        for (const id of ids) next[selected ? 'add' : 'delete'](id);
        return { ...before, ids: next };
      }),
  };
}

/** It floats, so that its arrival moves no row. */
export function SelectionBar({ selection }: { selection: Selection }): ReactNode {
  const { filter } = selection;
  const ids = [...selection.ids];
  const targets = ids.map((id) => ({ id }));
  const bar = useRef<HTMLElement>(null);
  useSelectionKeys(bar);
  const clear = (): void => selection.set(ids, false);
  const canRemove = useCan('admin');
  const [removing, setRemoving] = useState(false);
  const { mutate, isPending } = useAction(
    (verb: 'replay' | 'discard' | 'restore') => actOnIds(verb, targets, filter.queue ?? filter.integration_id),
    { onDone: clear },
  );
  if (ids.length === 0) return null;
  return (
    <section ref={bar} className="selection-bar" aria-label="Selection">
      <b role="status">{formatCount(ids.length)} selected</b>
      <Button small variant="primary" busy={isPending} onClick={() => mutate('replay')}>
        Replay
      </Button>
      {filter.status !== 'discarded' && (
        <Button small busy={isPending} onClick={() => mutate('discard')}>
          Discard
        </Button>
      )}
      {narrowFor('restore', filter) && (
        <Button small busy={isPending} onClick={() => mutate('restore')}>
          Restore
        </Button>
      )}
      {canRemove && (
        <Button small busy={isPending} onClick={() => setRemoving(true)}>
          Remove
        </Button>
      )}
      <Button small variant="ghost" icon={X} aria-label="Clear selection" onClick={clear} />
      {removing && (
        <RemoveDialog
          what={countEntries(ids.length)}
          act={() => actOnIds('remove', targets)}
          onDone={clear}
          onClose={() => setRemoving(false)}
        />
      )}
    </section>
  );
}
