import { LIMITS } from '../limits.ts';
import { cleanText } from '../text/clean-text.ts';
import type { JobStep } from './step-view.ts';

/** What is stored about one step of one job. */
export interface StoredStep extends Pick<JobStep, 'name' | 'status' | 'position' | 'generation' | 'attempt'> {
  /** A hash of the name. Steps are matched by it, because the stored `name` is shortened and has its secrets masked. */
  readonly id: number;
  readonly inside: readonly number[];
  readonly doneAt: number | null;
  /** JSON. It is null if the step is not done, or returned `undefined`. */
  readonly result: string | null;
  /** The bulk replay during which it was last written. */
  readonly replayId: number | null;
}

/** A step's id has 52 bits, so that it is exact as a JavaScript number. */
export const STEP_ID_DIGITS = 13;

export function formatStepId(id: number): string {
  return id.toString(16).padStart(STEP_ID_DIGITS, '0');
}

export function parseStepId(text: string): number {
  return Number.parseInt(text, 16);
}

/**
 * A step's idempotency key. It is made from the job's origin and not its delivery id, so that an edit does not change
 * it.
 */
export function stepKeyOf(origin: string, id: number, generation: number): string {
  return `${origin}_s${formatStepId(id)}${generation === 0 ? '' : `_g${generation}`}`;
}

/** The end of a step's key that changes when an operator asks for the step to run again. At first it is empty. */
export function generationSuffixOf(key: string): string {
  return /_g\d+$/.exec(key)?.[0] ?? '';
}

/** The generation of a step that starts for the first time. */
export function latestGeneration(steps: readonly StoredStep[]): number {
  return steps.reduce((latest, { generation }) => Math.max(latest, generation), 0);
}

export function toJobStep(step: StoredStep): JobStep {
  const { id, name, status, position, inside, generation, attempt, doneAt, result } = step;
  return {
    id: formatStepId(id),
    name,
    status,
    position,
    inside: [...inside],
    generation,
    attempt,
    doneAt: doneAt === null ? null : new Date(doneAt),
    ...(result !== null && { result: JSON.parse(result) }),
  };
}

export function fromJobStep({ id, name, doneAt, result, ...plain }: JobStep): StoredStep {
  const text = result === undefined ? null : JSON.stringify(result);
  return {
    ...plain,
    id: parseStepId(id),
    name: cleanText(name, LIMITS.nameLength),
    doneAt: doneAt?.getTime() ?? null,
    result: text,
    replayId: null,
  };
}
