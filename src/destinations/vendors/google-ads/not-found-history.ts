import { LRUCache } from 'lru-cache';
import type { Row } from '../vendor-batch.ts';
import type { Conversion } from './conversion.ts';

/**
 * The Data Manager answers `NOT_FOUND` for a missing conversion action, and has been seen to answer the same for an
 * unknown click. One bad click must not hold a queue for ever, so this tells the two apart: the click is the cause if
 * Google has accepted another request for the action since it first refused the job.
 */
export class NotFoundHistory {
  readonly #acceptedByAction = new LRUCache<string, number>({ max: 1000 });
  /**
   * For each job, how many requests Google had accepted for the job's conversion action when it first refused the job.
   */
  readonly #acceptedBeforeRefusal = new LRUCache<string, number>({ max: 5000 });

  noteAccepted(action: string): void {
    this.#acceptedByAction.set(action, this.#accepted(action) + 1);
  }

  noteRefused({ job, item }: Row<Conversion>): void {
    if (!this.#acceptedBeforeRefusal.has(job.id))
      this.#acceptedBeforeRefusal.set(job.id, this.#accepted(item.conversionActionId));
  }

  isCausedByClick({ job, item }: Row<Conversion>): boolean {
    return this.#accepted(item.conversionActionId) > (this.#acceptedBeforeRefusal.get(job.id) ?? Infinity);
  }

  #accepted(action: string): number {
    return this.#acceptedByAction.get(action) ?? 0;
  }
}
