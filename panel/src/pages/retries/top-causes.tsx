import { CircleCheck, SearchX } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { formatCount } from '../../../../src/core/text/counted.ts';
import { isRefusal } from '../../api/client.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { Card } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Tooltip } from '../../ui/tooltip.tsx';
import { type Cause, causeText, DIRECTION_TONES } from '../cause/cause.ts';
import type { BulkAction } from './bulk-dialog.tsx';
import { useFrozen } from './use-frozen.ts';

const [FEW, MANY] = [3, 25];

interface TopCausesProps {
  filter: EntryFilter;
  every: number | false;
  frozen: boolean;
  onBulk: (action: BulkAction) => void;
}

/** The causes of the unresolved entries that the page's filter matches, whichever status the table shows. */
export function TopCauses({ filter: pageFilter, every, frozen, onBulk }: TopCausesProps): ReactNode {
  const [limit, setLimit] = useState(FEW);
  const { status: _status, running: _running, ...filter } = pageFilter;
  const input = { ...filter, limit };
  const query = useRead('GET /admin/dlq/causes', { input, every: every && 2 * every });
  const causes = useFrozen(query, { frozen, input });
  const isFiltered = Object.keys(filter).length > 0;
  const isRefused = isRefusal(query.error, 'invalid_input') || isRefusal(query.error, 'forbidden');
  const total = causes?.total ?? 0;
  const more = total > MANY ? `Show ${MANY} of ${formatCount(total)}` : `Show all ${total}`;
  return (
    <Card
      title="Top causes"
      flush
      actions={
        total > FEW && (
          <Button small variant="ghost" onClick={() => setLimit(limit === FEW ? MANY : FEW)}>
            {limit === FEW ? more : 'Show fewer'}
          </Button>
        )
      }
    >
      {/* A refused filter shows no error here, because the table of entries already shows it. */}
      <Loaded query={{ ...query, data: isRefused ? { items: [] } : causes }} quiet>
        {({ items }) =>
          items.length === 0 ? (
            <Empty
              title={isFiltered ? 'No failing entries match' : 'Nothing is failing'}
              icon={isFiltered ? SearchX : CircleCheck}
            />
          ) : (
            <ol className="causes" data-freezes>
              {items.map((cause) => (
                <CauseRow key={cause.id} cause={cause} filter={filter} onBulk={onBulk} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}

function CauseRow({ cause, filter, onBulk }: { cause: Cause } & Pick<TopCausesProps, 'filter' | 'onBulk'>): ReactNode {
  const { id, queue, step, pattern, reply, count, counts, hint, direction, trend } = cause;
  const open = (verb: BulkAction['verb'], status: string): void =>
    onBulk({ verb, filter: { status, ...filter, queue, cause_id: id }, cause: causeText(cause) });
  return (
    <li>
      <div className="cause-text">
        <Tooltip tip={reply ?? cause.sample?.error ?? pattern}>
          <a className="truncate strong" href={href(['causes', id])}>
            {reply ?? pattern}
          </a>
        </Tooltip>
        <p className="truncate small muted">
          {[queue, step, reply === null ? cause.error_detail : pattern].filter(Boolean).join(' · ')}
        </p>
        <p className="small clamp">{hint.replaceAll('`', '"')}</p>
      </div>
      <div className="cause-trend small" data-tone={DIRECTION_TONES[direction]}>
        <Sparkline values={trend} />
        {direction}
      </div>
      <div className="cause-count">
        <a
          title="List these entries"
          href={href([], { status: 'pending,retrying,replaying', ...filter, cause_id: id })}
        >
          <b>{formatCount(count)}</b>
        </a>
        <p className="small muted">{formatCount(counts.pending)} pending</p>
      </div>
      {useCan('operator') && (
        <div className="cause-actions">
          <Button small disabled={counts.pending === 0} onClick={() => open('replay', 'pending')}>
            Replay
          </Button>
          <Button small variant="ghost" onClick={() => open('discard', 'pending,retrying')}>
            Discard
          </Button>
        </div>
      )}
    </li>
  );
}

function Sparkline({ values }: { values: readonly number[] }): ReactNode {
  const most = Math.max(1, ...values);
  const bars = values.map((value, hour) => `M${hour * 2.5 + 1} 20v-${1 + (19 * value) / most}`);
  return (
    <svg width={values.length * 2.5} height={20} role="img" aria-label="Failures in each of the last 24 hours">
      <path d={bars.join('')} />
    </svg>
  );
}
