import { Download, FastForward, RotateCcw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { LIMITS } from '../../../../src/core/limits.ts';
import { countEntries, formatCount } from '../../../../src/core/text/counted.ts';
import type { MatchingVerb } from '../../actions/matching-run.ts';
import { reportRetried } from '../../actions/report-retried.ts';
import { call } from '../../api/client.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { Button } from '../../ui/button.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { toast } from '../../ui/toasts.tsx';
import type { BulkAction } from './bulk-dialog.tsx';
import { ExportDialog } from './export-dialog.tsx';
import { narrowFor } from './filter.ts';

interface MatchingButtonsProps {
  filter: EntryFilter;
  /** How many entries the filter matches. */
  total: number | undefined;
  /** The selected entries. If there are any, Export includes only these. */
  selected: ReadonlySet<string>;
  waiting: number | undefined;
  onBulk: (action: BulkAction) => void;
}

/** The actions on everything that the page's filter matches. */
export function MatchingButtons({ filter, total = 0, selected, waiting = 0, onBulk }: MatchingButtonsProps): ReactNode {
  const [exporting, setExporting] = useState(false);
  const retryWaiting = useAction(
    () =>
      call('POST /admin/dlq/retry-waiting', {
        input: { filter: { ...filter, status: undefined, running: undefined } },
      }),
    {
      onDone: ({ queued, remaining }) =>
        queued === 0
          ? toast('No matching entry is waiting for a retry of its own.')
          : reportRetried(
              countEntries(queued),
              filter.queue ?? filter.integration_id,
              ` Still waiting: ${formatCount(remaining)}.`,
            ),
    },
  );
  function bulkButton(verb: MatchingVerb): ReactNode {
    const narrowed = narrowFor(verb, filter);
    return (
      <Button
        {...(verb === 'replay' && { variant: 'primary', icon: RotateCcw })}
        disabled={!narrowed || total === 0}
        onClick={() => narrowed && onBulk({ verb, filter: narrowed })}
      >
        {sentenceCase(verb)} all matching
      </Button>
    );
  }
  return (
    <>
      <Button icon={Download} disabled={total === 0 && selected.size === 0} onClick={() => setExporting(true)}>
        Export
      </Button>
      <Button
        icon={FastForward}
        title={`Makes the ${LIMITS.retryWaiting} longest-waiting retries that match the filters due now`}
        disabled={waiting === 0}
        busy={retryWaiting.isPending}
        onClick={() => retryWaiting.mutate()}
      >
        Retry waiting
      </Button>
      {bulkButton(filter.status === 'discarded' ? 'restore' : 'discard')}
      {bulkButton('replay')}
      {exporting && (
        <ExportDialog filter={filter} total={total} selected={selected} onClose={() => setExporting(false)} />
      )}
    </>
  );
}
