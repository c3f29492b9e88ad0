import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { groupsOfIds } from '../../../../src/core/dlq/bulk-requests.ts';
import { countEntries } from '../../../../src/core/text/counted.ts';
import { urlOf } from '../../api/client.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useIsRedacted } from '../../shell/session.ts';
import { Dialog } from '../../ui/dialog.tsx';

const FORMATS = [
  ['ndjson', 'Complete, with payloads and history. It can be imported again.'],
  ['csv', 'One line for each entry, for a spreadsheet.'],
] as const;

interface ExportDialogProps {
  filter: EntryFilter;
  total: number;
  selected: ReadonlySet<string>;
  onClose: () => void;
}

/**
 * Downloads the selected entries, or all matching entries if none is selected. A large selection is split into several
 * files.
 */
export function ExportDialog({ filter, total, selected, onClose }: ExportDialogProps): ReactNode {
  const hasSelection = selected.size > 0;
  // The page's filter is not used for a selection, because a selected entry may no longer match it.
  const parts = hasSelection ? groupsOfIds([...selected]).map((ids) => ({ ids, status: 'all' })) : [filter];
  const what = hasSelection ? `the selection: ${countEntries(selected.size)}` : countEntries(total);
  const isRedacted = useIsRedacted(filter.queue);
  return (
    <Dialog title={`Export ${what}`} onClose={onClose}>
      {isRedacted && (
        <p className="muted">Only admins can export NDJSON that may include a queue with hidden fields.</p>
      )}
      {FORMATS.filter(([format]) => format === 'csv' || !isRedacted).flatMap(([format, about]) =>
        parts.map((part, index) => {
          const url = urlOf('GET /admin/dlq/export', { input: { ...part, format } });
          return (
            <div key={url} className="row">
              <p className="grow">{index === 0 && about}</p>
              <a className="button" download href={url}>
                <Download /> {format.toUpperCase()}
                {parts.length > 1 && `, part ${index + 1} of ${parts.length}`}
              </a>
            </div>
          );
        }),
      )}
    </Dialog>
  );
}
