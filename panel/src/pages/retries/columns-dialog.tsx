import { type ReactNode, useState } from 'react';
import { parsePath } from '../../../../src/core/dlq/parse-condition.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { isValidList, PathList, typedLines } from '../../payloads/path-list.tsx';
import { useSampleFields } from '../../payloads/use-sample-fields.ts';
import { usePlace } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { Dialog } from '../../ui/dialog.tsx';

const MOST_OFFERED = 24;

/** Chooses the payload fields that the list shows as columns. */
export function ColumnsDialog({ filter, onClose }: { filter: EntryFilter; onClose: () => void }): ReactNode {
  const [state, setState] = useUrlState();
  const [lines, setLines] = useState(usePlace().lists.column);
  const [checked, setChecked] = useState(false);
  const fields = useSampleFields(filter, { anyElement: true });
  const chosen = typedLines(lines);

  function apply(): void {
    setChecked(true);
    if (!isValidList(lines, parsePath)) return;
    setState({ column: chosen, offset: state.offset });
    onClose();
  }

  return (
    <Dialog title="Payload columns" submit="Apply" onSubmit={apply} onClose={onClose}>
      <PathList
        label="Field"
        hint="Such as order.currency, or items.*.sku for every element."
        parse={parsePath}
        suggestions={fields}
        {...{ lines, checked }}
        onChange={setLines}
      />
      <div className="row chips">
        {fields
          .filter((field) => !chosen.includes(field) && !fields.some((other) => other.startsWith(`${field}.`)))
          .slice(0, MOST_OFFERED)
          .map((field) => (
            <button key={field} type="button" className="chip" onClick={() => setLines([...chosen, field])}>
              <span className="truncate">+ {field}</span>
            </button>
          ))}
      </div>
    </Dialog>
  );
}
