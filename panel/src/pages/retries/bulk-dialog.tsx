import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useId, useReducer, useState } from 'react';
import { formatCount } from '../../../../src/core/text/counted.ts';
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
import { useFix } from '../fix/use-fix.tsx';
import { CauseName } from './cause-name.tsx';
import { describeFilter } from './filter.ts';
import { ReplayPace } from './replay-pace.tsx';
import { ReplaySteps } from './replay-steps.tsx';

export interface BulkAction {
  verb: MatchingVerb;
  filter: EntryFilter;
  /** The error text to show in place of the filter's `cause_id`. */
  cause?: string;
  /** Whether a replay starts with the editor of its patch open. */
  fix?: boolean;
  /** A condition whose field is probably the one to fix. */
  clue?: string;
}

const EFFECTS: Record<MatchingVerb, string> = {
  replay: 'Each gets one attempt, behind live work. One that fails is pending again.',
  discard: 'They get no more attempts. They stay visible, and you can undo this, which puts them back as they were.',
  restore: 'They become pending again. Nothing is sent.',
};

const QUEUED_EFFECT =
  'They will not run. They stay visible as discarded, and you can undo this. Running jobs, and those added after this count, are left alone.';

/** Counts what a filter matches, and acts on it once the user has confirmed that count. */
export function BulkDialog({ onClose, ...action }: BulkAction & { onClose: () => void }): ReactNode {
  const { verb, filter, cause } = action;
  const [run] = useState(() => new MatchingRun(verb, filter));
  const fix = useFix(run, action);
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
  const name = fix.isOpen ? 'Fix and replay' : sentenceCase(verb);
  const isQueued = filter.status === 'queued';
  const [one, many] = isQueued ? ['job matches', 'jobs match'] : ['entry matches', 'entries match'];
  const confirmLabel = counted ? `${name} ${run.describe(run.remaining)}` : name;
  function countAgain(): void {
    reset();
    void dryRun.refetch();
  }
  function nextStep(): { label: string; run: (values: Values) => void; ready: boolean } {
    if (fix.needsPreview) return { label: 'Preview', run: () => fix.submit() && countAgain(), ready: true };
    if (run.needsDryRun) return { label: 'Count again', run: countAgain, ready: true };
    return { label: confirmLabel, run: mutate, ready: counted && run.remaining > 0 };
  }
  const next = nextStep();

  return (
    <Dialog
      title={`${name} ${cause ? 'this cause' : 'all matching'}`}
      submit={next.label}
      wide={fix.isOpen}
      unsaved={fix.isEdited && run.moved === 0}
      danger={verb === 'discard' && !run.needsDryRun}
      disabled={dryRun.isFetching || !next.ready}
      busy={isPending}
      error={dryRun.error ?? (mismatch ? null : error)}
      onSubmit={next.run}
      onClose={() => {
        if (run.moved > 0) run.report();
        onClose();
      }}
    >
      <div className="bulk-match stack">
        <p role="status">
          <b className="stat-value">{counted ? formatCount(run.remaining) : '–'}</b>{' '}
          {counted ? (run.remaining === 1 ? one : many) : dryRun.isFetching && 'Counting…'}
          {run.moved > 0 && `, after the ${formatCount(run.moved)} done so far`}
        </p>
        <Facts
          facts={describeFilter({ ...filter, where: filter.where && [filter.where.join(' and ')] }).map(
            ({ name, label, text }) => [
              label,
              <span key={name} className="clamp">
                {name === 'cause_id' ? (cause ?? <CauseName id={text} />) : text}
              </span>,
            ],
          )}
        />
      </div>
      {verb === 'replay' && fix.view}
      <p className="muted">
        {fix.isOpen && 'A payload is changed only when its turn comes, and the earlier one is kept. '}
        {isQueued ? QUEUED_EFFECT : `${EFFECTS[verb]} What fails after this count is left out.`}
      </p>
      <ReplaySteps run={run} isCounting={dryRun.isFetching} onChange={countAgain} />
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
          The count has changed to <b>{run.describe(run.remaining)}</b>, so {run.moved > 0 ? 'nothing more' : 'nothing'}{' '}
          was done. Check it, and confirm again.
        </Notice>
      )}
    </Dialog>
  );
}
