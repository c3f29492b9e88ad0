import { formatCount } from '../text/counted.ts';

/** A queue's `groups` option in words. `rate` is its rate limit in words, if it has one. */
export function groupsInWords(
  { by, concurrency }: { by: string | null; concurrency: number | null },
  rate: string | null,
): string {
  const limits = [concurrency !== null && `${formatCount(concurrency)} at once`, rate].filter(Boolean);
  return `Take turns${by ? `, by ${by}` : ''}${limits.length > 0 ? `. Each runs at most ${limits.join(' and ')}` : ''}`;
}

/** A queue's `order` option in words. */
export function orderInWords({ by, on_dead_letter }: { by: string | null; on_dead_letter: 'block' | 'skip' }): string {
  const effect = on_dead_letter === 'block' ? 'blocks the later jobs of its key' : 'lets the later jobs of its key go';
  return `By ${by ?? 'the key given to each job'}. A dead letter ${effect}`;
}
