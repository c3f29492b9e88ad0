import './cause.css';
import { RotateCcw, SearchX, Wrench } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { cleanText } from '../../../../src/core/text/clean-text.ts';
import { formatCount } from '../../../../src/core/text/counted.ts';
import { isRefusal } from '../../api/client.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Page } from '../../ui/page.tsx';
import { Stat } from '../../ui/stat.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';
import { type BulkAction, BulkDialog } from '../retries/bulk-dialog.tsx';
import { lastView } from '../retries/last-view.ts';
import { type Cause, causeText, entriesOf } from './cause.ts';
import { CauseFacts, CauseTrend } from './cause-facts.tsx';
import { Clues, useClues } from './clues.tsx';
import { Samples } from './samples.tsx';

const POLL_MS = 3000;
const TITLE_LENGTH = 90;

/** One cause: why its entries failed, what their payloads share, and the actions on all of them. */
export default function CausePage({ id }: { id: string }): ReactNode {
  const query = useRead('GET /admin/dlq/causes/{id}', { id, every: POLL_MS });
  const isOperator = useCan('operator');
  const back = { href: lastView.get(), label: 'Retries' };
  if (isRefusal(query.error, 'not_found')) {
    return (
      <Page title={id} back={back}>
        <Empty title="There is no such cause" icon={SearchX}>
          Its entries may have been removed, or have failed again for another reason.
        </Empty>
      </Page>
    );
  }
  const { data } = query;
  return (
    <Page
      title={data ? cleanText(data.reply ?? data.pattern, TITLE_LENGTH) : id}
      back={back}
      actions={data && isOperator && <CauseButtons cause={data} />}
    >
      <Loaded query={query}>
        {(cause) => (
          <>
            {cause.next_auto_replay_at && (
              <Notice>
                Reprise will replay this cause by itself. Next try: <Time due at={cause.next_auto_replay_at} />.
              </Notice>
            )}
            <Counts cause={cause} />
            <div className="cause">
              <div className="stack">
                <CauseFacts cause={cause} />
                {isOperator && <Clues cause={cause} />}
              </div>
              <div className="stack">
                <CauseTrend cause={cause} />
                <Samples cause={cause} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Counts({ cause: { id, counts } }: { cause: Cause }): ReactNode {
  const of = (...statuses: (keyof Cause['counts'])[]): { value: string; href: string } => ({
    value: formatCount(statuses.reduce((sum, status) => sum + counts[status], 0)),
    href: href([], { status: statuses.join(), cause_id: id }),
  });
  return (
    <nav className="stats" aria-label="Counts">
      <Stat label="Pending" tone="danger" note="Needs you" {...of('pending')} />
      <Stat label="Retrying" tone="warning" note="Will run again" {...of('retrying', 'replaying')} />
      <Stat label="Resolved" tone="success" note="Recovered" {...of('resolved')} />
      <Stat label="Discarded" tone="neutral" note="Set aside" {...of('discarded')} />
    </nav>
  );
}

function CauseButtons({ cause }: { cause: Cause }): ReactNode {
  const [bulk, setBulk] = useState<BulkAction | null>(null);
  const clue = useClues(cause).data?.items[0]?.where;
  const { pending, retrying } = cause.counts;
  const open = (verb: BulkAction['verb'], status: string, more?: Partial<BulkAction>): void =>
    setBulk({ verb, filter: { ...entriesOf(cause), status }, cause: causeText(cause), clue, ...more });
  return (
    <>
      <Button disabled={pending + retrying === 0} onClick={() => open('discard', 'pending,retrying')}>
        Discard
      </Button>
      <Button icon={Wrench} disabled={pending === 0} onClick={() => open('replay', 'pending', { fix: true })}>
        Fix and replay
      </Button>
      <Button variant="primary" icon={RotateCcw} disabled={pending === 0} onClick={() => open('replay', 'pending')}>
        Replay
      </Button>
      {bulk && <BulkDialog {...bulk} onClose={() => setBulk(null)} />}
    </>
  );
}
