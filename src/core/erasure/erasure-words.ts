import { counted } from '../text/counted.ts';

/** What an erasure leaves, in the words of the CLI and the panel. */
export function whatErasureLeaves(skipped: number, otherMentions: number, ids: readonly string[]): string[] {
  return [
    skipped > 0 &&
      `Running now, and so not erased: ${counted(skipped, 'job')}. Erase again when the attempts have ended.`,
    otherMentions > 0 &&
      `Not erased: ${counted(otherMentions, 'other job')} with this text outside the search keys (${ids.join(', ')}${ids.length < otherMentions ? ', …' : ''}). To take such jobs, name the field or header in a where condition, or search for a job's id.`,
  ].filter((line) => line !== false);
}
