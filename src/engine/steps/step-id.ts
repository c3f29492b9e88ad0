import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { type Identified, originOf } from '../../core/jobs/job-extras.ts';
import { FIRST_STEP, type Rerun } from '../../core/steps/rerun.ts';
import { parseStepId, STEP_ID_DIGITS, type StoredStep, stepKeyOf } from '../../core/steps/stored-step.ts';

const known = new LRUCache<string, number>({ max: 1000 });

/** The id of the step with this name. Ids are stored and are part of idempotency keys, so they must never change. */
export function stepIdOf(name: string): number {
  let id = known.get(name);
  if (id === undefined) {
    id = parseStepId(createHash('sha256').update(name, 'utf16le').digest('hex').slice(0, STEP_ID_DIGITS));
    known.set(name, id);
  }
  return id;
}

/** A step's key on a queue that does not resume. It stays the same if the queue is given `resume` later. */
export function plainStepKey(installationId: string, job: Identified, name: string): string {
  return stepKeyOf(originOf(installationId, job), stepIdOf(name), 0);
}

/**
 * The step at which a rerun starts, or undefined if the job never reached it. An operator may give the step's real name,
 * or the shortened and masked one that is shown.
 */
export function startOfRerun(steps: readonly StoredStep[], { fromStep }: Rerun): typeof FIRST_STEP | undefined {
  if (fromStep === undefined) return FIRST_STEP;
  const id = stepIdOf(fromStep);
  return steps.find((step) => step.id === id) ?? steps.find(({ name }) => name === fromStep);
}
