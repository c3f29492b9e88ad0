import { type ReactNode, useState } from 'react';
import { DEFAULT_CANARY, DEFAULT_RATE } from '../../../../src/core/dlq/bulk-actions.ts';
import { LIMITS } from '../../../../src/core/limits.ts';
import { useRead } from '../../api/use-read.ts';
import { Field } from '../../ui/field.tsx';
import { formatDuration } from '../../ui/format.ts';
import { Notice } from '../../ui/notice.tsx';

interface ReplayPaceProps {
  count: number;
  /** The one queue that the entries are in, if the filter names it. */
  queue: string | undefined;
  /** Whether the replay has begun. Its rate and canary can then no longer be changed. */
  fixed: boolean;
}

/** The fields `rate` and `canary`, and how long the replay should take. */
export function ReplayPace({ count, queue, fixed }: ReplayPaceProps): ReactNode {
  const [rate, setRate] = useState(DEFAULT_RATE);
  const info = useRead('GET /admin/queues', { enabled: queue !== undefined }).data?.items.find(
    ({ name }) => name === queue,
  );
  const limit = info?.rate_limit ? (1000 * info.rate_limit.max) / info.rate_limit.per_ms : Infinity;
  const seconds = Math.ceil(count / Math.min(rate, limit));
  const number = { type: 'number', required: true, readOnly: fixed };
  return (
    <>
      <div className="fields">
        <Field
          {...number}
          label="Rate"
          name="rate"
          hint="Entries a second, at most."
          min={0.001}
          max={100_000}
          step="any"
          defaultValue={DEFAULT_RATE}
          onChange={({ target }) => setRate(target.valueAsNumber)}
        />
        <Field
          {...number}
          label="Canary"
          name="canary"
          hint="Sent first. A cause goes on only if 80% of them succeed. 0 for none."
          min={0}
          max={LIMITS.matching}
          defaultValue={DEFAULT_CANARY}
        />
      </div>
      <p>
        Expected duration: <b>{rate > 0 && count > 0 ? `about ${formatDuration(seconds * 1000)}` : '–'}</b>
        <br />
        <span className="muted small">
          {limit < rate
            ? "The queue's rate limit sets the pace, as it is the lower."
            : 'A rate limit, a breaker or slow attempts can make it longer.'}
        </span>
      </p>
      {info?.paused && <Notice tone="warning">The queue is paused. Nothing is sent until it is resumed.</Notice>}
      {info?.workers === 0 && (
        <Notice tone="warning">No worker serves the queue. Nothing is sent until one does.</Notice>
      )}
    </>
  );
}
