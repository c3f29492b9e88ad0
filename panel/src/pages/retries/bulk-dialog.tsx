import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useId, useReducer, useState } from 'react';
import { countEntries, formatCount } from '../../../../src/core/text/counted.ts';
import { MatchingRun, type MatchingVerb } from '../../actions/matching-run.ts';
import { isRefusal } from '../../api/client.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { href } from '../../routing/location.ts';
import { Dialog } from '../../ui/dialog.tsx';
import { Facts } from '../../ui/facts.tsx';
import type { Values } from '../../ui/field.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Notice } from '../../ui/notice.tsx';
import { CauseName } from './cause-name.tsx';
import { describeFilter } from './filter.ts';
import { ReplayPace } from './replay-pace.tsx';

export interface BulkAction {
  verb: MatchingVerb;
  filter: EntryFilter;
  /** The error text to show in place of the filter's `cause_id`. */
  cause?: string;
}

const EFFECTS: Record<MatchingVerb, string> = {
  replay: 'Each gets one attempt, behind live work. One that fails is pending again.',
  discard: 'They get no more attempts. They stay visible, and you can undo this, which puts them back as they were.',
  restore: 'They become pending again. Nothing is sent.',
};

/** Counts what a filter matches, and acts on it once the user has confirmed that count. */
export function BulkDialog({ verb, filter, cause, onClose }: BulkAction & { onClose: () => void }): ReactNode {
  const [run] = useState(() => new MatchingRun(verb, filter));
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  // The dry run is never repeated in the background, because each one is audited and the user confirms its count.
  const dryRun = useQuery({
    queryKey: ['dry-run', useId()],
    queryFn: () => run.dryRun(),
    staleTime: 'static',
    gcTime: 0,
  });
  const { mutate, reset, isPending, error } = useAction(
    ({ rate, canary }: Values) =>
      run.confirm(verb === 'replay' ? { rate: Number(rate), canary: Number(canary) } : {}, redraw),
    {
      inline: true,
      onDone() {
        run.report();
        onClose();
      },
    },
  );
  const counted = dryRun.isSuccess && !run.needsDryRun;
  const mismatch = isRefusal(error, 'count_mismatch');
  const name = sentenceCase(verb);
  const confirmLabel = counted ? `${name} ${countEntries(run.remaining)}` : name;
  function countAgain(): void {
    reset();
    void dryRun.refetch();
  }

  return (
    <Dialog
      title={`${name} ${cause ? 'this cause' : 'all matching'}`}
      submit={run.needsDryRun ? 'Count again' : confirmLabel}
      danger={verb === 'discard' && !run.needsDryRun}
      disabled={dryRun.isFetching || (!run.needsDryRun && (!counted || run.remaining === 0))}
      busy={isPending}
      error={dryRun.error ?? (mismatch ? null : error)}
      onSubmit={run.needsDryRun ? countAgain : mutate}
      onClose={() => {
        if (run.moved > 0) run.report();
        onClose();
      }}
    >
      <div className="bulk-match stack">
        <p role="status">
          <b className="stat-value">{counted ? formatCount(run.remaining) : '–'}</b>{' '}
          {counted ? `${run.remaining === 1 ? 'entry matches' : 'entries match'}` : dryRun.isFetching && 'Counting…'}
          {run.moved > 0 && `, after the ${formatCount(run.moved)} done so far`}
        </p>
        <Facts
          facts={describeFilter(filter).map(({ name, label, text }) => [
            label,
            <span key={name} className="clamp">
              {name === 'cause_id' ? (cause ?? <CauseName id={text} />) : text}
            </span>,
          ])}
        />
      </div>
      <p className="muted">{EFFECTS[verb]} What fails after this count is left out.</p>
      {verb === 'replay' && (
        <ReplayPace count={run.remaining} queue={filter.queue ?? filter.integration_id} fixed={run.moved > 0} />
      )}
      {run.inDoubt && (
        <Notice tone="warning">
          A reply was lost, so the {verb} may have been carried out. Check{' '}
          <a href={href(['audit'], { action: `${verb}_matching` })}>Audit</a> before you confirm again.
        </Notice>
      )}
      {mismatch && (
        <Notice tone="danger">
          The count has changed to <b>{countEntries(run.remaining)}</b>, so {run.moved > 0 ? 'nothing more' : 'nothing'}{' '}
          was done. Check it, and confirm again.
        </Notice>
      )}
    </Dialog>
  );
}
