import { findClues } from '../core/clues/find-clues.ts';
import type { Clues } from '../core/dlq/clue-view.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { sampleOfCause, sampleOfResolved } from '../store/queries/clues/sample-entries.ts';
import { readSampledJobs } from '../store/queries/clues/sample-payloads.ts';
import { sampleSuccesses } from '../store/queries/clues/sample-successes.ts';
import type { Store } from '../store/store.ts';
import { findCause } from './causes.ts';

/** The most failures, and the most successes, that are compared. */
const SAMPLE_SIZE = 500;
/** With fewer successes at a first attempt than this, entries that succeeded later are added to them. */
const FEW_SUCCESSES = 100;

/** Compares a sample of a cause's payloads with a sample of its queue's successes. */
export async function readClues(store: Store, causeId: string): Promise<Clues> {
  const cause = await findCause(store, causeId);
  if (!cause) throw new RepriseError('not_found', 'There is no cause with this id.');
  // Resolved entries are left out, because their payloads succeeded in the end and may have been edited.
  const open = await sampleOfCause(store, causeId, ['pending', 'retrying', 'replaying'], SAMPLE_SIZE);
  const entries = open.length > 0 ? open : await sampleOfCause(store, causeId, ['discarded'], SAMPLE_SIZE);
  const successIds = await sampleSuccesses(store, cause.queue, entries, SAMPLE_SIZE);
  if (entries.length > 0 && successIds.length < FEW_SUCCESSES) {
    const resolved = await sampleOfResolved(store, cause.queue, causeId, SAMPLE_SIZE - successIds.length);
    successIds.push(...resolved.map(({ id }) => id));
  }
  const failureIds = entries.map(({ id }) => id);
  const [failures, successes] = await Promise.all([
    readSampledJobs(store, failureIds),
    readSampledJobs(store, successIds),
  ]);
  return findClues(failures, successes, `${cause.pattern} ${cause.reply ?? ''}`);
}
