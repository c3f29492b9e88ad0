import { counted } from '../text/counted.ts';

/** What an erasure leaves, in the words of the CLI and the panel. */
export function whatErasureLeaves(skipped: number, otherMentions: number): string[] {
  return [
    skipped > 0 &&
      `Running now, and so not erased: ${counted(skipped, 'job')}. Erase again when the attempts have ended.`,
    otherMentions > 0 &&
      `Not erased: ${counted(otherMentions, 'other job')} with this text outside the search keys. To take such jobs, name the payload's field in a where condition.`,
  ].filter((line) => line !== false);
}
