import { X } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { countEntries, formatCount } from '../../../../src/core/text/counted.ts';
import { actOnIds } from '../../actions/act-on-ids.ts';
import { RemoveDialog } from '../../actions/remove-dialog.tsx';
import type { Entry, EntryFilter } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { narrowFor } from './filter.ts';
import { SelectedSteps } from './selected-steps.tsx';
import { useSelectionKeys } from './use-selection-keys.ts';

type Selected = Pick<Entry, 'id' | 'version' | 'queue' | 'step'>;

export interface Selection {
  readonly ids: ReadonlySet<string>;
  /** Each entry with the version that it had when it was selected. An action skips an entry that has changed since. */
  readonly entries: readonly Selected[];
  /** The filter that was active when the entries were selected. */
  readonly filter: EntryFilter;
  set(entries: readonly Selected[], selected: boolean): void;
}

/**
 * The selected entries. The selection is kept across polls and pages. A change of filter clears it, because the new
 * filter could hide selected entries.
 */
export function useSelection(filter: EntryFilter): Selection {
  const key = JSON.stringify(filter);
  const [state, setState] = useState({ key, entries: new Map<string, Selected>() });
  if (state.key !== key) setState({ key, entries: new Map() });
  return {
    ids: new Set(state.entries.keys()),
    entries: [...state.entries.values()],
    filter,
    set: (entries, selected) =>
      setState((before) => {
        const chosen = new Map(before.entries);
        for (const entry of entries) {
          if (selected) chosen.set(entry.id, entry);
          else chosen.delete(entry.id);
        }
        return { ...before, entries: chosen };
      }),
  };
}

/** The actions on the selected entries. The bar floats above the page, so that no row moves when it appears. */
export function SelectionBar({ selection }: { selection: Selection }): ReactNode {
  const { filter, entries } = selection;
  const targets = entries.map(({ id, version }) => ({ id, if_version: version }));
  const bar = useRef<HTMLElement>(null);
  useSelectionKeys(bar);
  const clear = (): void => selection.set(entries, false);
  const canRemove = useCan('admin');
  const [removing, setRemoving] = useState(false);
  const { mutate, isPending } = useAction(
    (verb: 'replay' | 'discard' | 'restore') => actOnIds(verb, targets, filter.queue ?? filter.integration_id),
    { onDone: clear },
  );
  if (targets.length === 0) return null;
  return (
    <section ref={bar} className="selection-bar" aria-label="Selection">
      <b role="status">{formatCount(targets.length)} selected</b>
      <SelectedSteps entries={entries} />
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
          what={countEntries(targets.length)}
          act={() => actOnIds('remove', targets)}
          onDone={clear}
          onClose={() => setRemoving(false)}
        />
      )}
    </section>
  );
}
