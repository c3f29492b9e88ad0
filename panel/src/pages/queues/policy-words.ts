import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import type { Reply } from '../../api/endpoints.ts';
import { formatDuration, formatList } from '../../ui/format.ts';

export type Queue = Reply<'GET /admin/queues/{id}'>;

const MOST_WAITS = 6;

/** Describes a retry policy, for example "4 retries, after 1m, 5m, 15m and 1h". */
export function retryInWords({ waits, max_retries: count, ttl_ms }: Omit<Queue['retry'], 'jitter'>): string {
  if (count === 0) return 'No retries';
  const deadline = ttl_ms === null ? '' : `, within ${formatDuration(ttl_ms)} of the first failure`;
  return `${counted(count, 'retry', 'retries')}, ${waitsInWords(waits, count)}${deadline}`;
}

function waitsInWords(waits: Queue['retry']['waits'], count: number): string {
  if (!Array.isArray(waits)) {
    const growth = waits.factor === 2 ? 'doubling' : `growing ${waits.factor} times`;
    return `after ${formatDuration(waits.base_ms)} and ${growth} up to ${formatDuration(waits.max_ms)}`;
  }
  const used = waits.slice(0, count).map((wait) => formatDuration(wait));
  const last = used.at(-1);
  if (used.length === 1 && count > 1) return `every ${last}`;
  const listed = used.length > MOST_WAITS ? `${used.slice(0, MOST_WAITS - 1).join(', ')} … ${last}` : formatList(used);
  return count > used.length ? `after ${listed}, then every ${last}` : `after ${listed}`;
}

export function limitInWords({ max, per_ms }: NonNullable<Queue['rate_limit']>): string {
  return `At most ${formatCount(max)} in ${formatDuration(per_ms)}`;
}

export function autoReplayInWords({ after_ms, tries }: NonNullable<Queue['auto_replay']>): string {
  return `${formatDuration(after_ms)} after a cause's newest dead letter, at most ${counted(tries, 'time')} for each entry`;
}

export function breakerInWords({ failures, cooldown_ms, max_cooldown_ms }: NonNullable<Queue['breaker']>): string {
  return (
    `Opens when ${formatCount(failures)} jobs in a row fail because the receiver is unavailable. ` +
    `It then probes after ${formatDuration(cooldown_ms)}, and at least every ${formatDuration(max_cooldown_ms)}.`
  );
}
