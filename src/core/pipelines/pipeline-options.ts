import { z } from 'zod';
import { type SecretList, secretListSchema } from '../access/secret-list.ts';
import { LIMITS } from '../limits.ts';
import { exactText, nameSchema } from '../name.ts';
import { strict, suggest } from '../validate.ts';

export const EVENT_TYPES = ['track', 'page', 'screen', 'identify', 'group', 'alias'] as const;

/** The kinds of call in Segment's format. */
export type EventType = (typeof EVENT_TYPES)[number];

/** A queue that a pipeline feeds, and which events it takes. An event must match each list that is given. */
export interface PipelineDestination {
  queue: string;
  /** Values of `event`, matched exactly. Default: any, or none. */
  events?: readonly string[] | undefined;
  /** Default: all. */
  types?: readonly EventType[] | undefined;
}

/** A pipeline's options, the same in code and in reprise.yaml. */
export interface PipelineOptions {
  /** What senders give over HTTP, or a list of keys that are all accepted. Without one, events come only from code. */
  writeKey?: SecretList | undefined;
  /** Queues that have been declared. A bare name takes every event. */
  destinations: readonly (string | PipelineDestination)[];
}

/** Options once parsed. */
export interface PipelineSettings extends PipelineOptions {
  writeKey?: readonly string[] | undefined;
  destinations: readonly PipelineDestination[];
}

const OWN_QUEUE_PREFIX = 'pipeline:';

/** The queue that keeps the events which a pipeline could not route. */
export function ownQueueOf(pipeline: string): string {
  return OWN_QUEUE_PREFIX + pipeline;
}

export const pipelineNameSchema: z.ZodString = nameSchema.max(
  LIMITS.nameLength - OWN_QUEUE_PREFIX.length,
  `must be at most ${LIMITS.nameLength - OWN_QUEUE_PREFIX.length} characters`,
);

const NOT_EMPTY = 'must not be empty. Leave it out to take all';

const destinationSchema = z.preprocess(
  (given) => (typeof given === 'string' ? { queue: given } : given),
  strict({
    queue: nameSchema,
    events: z.array(exactText(LIMITS.searchValueLength)).min(1, NOT_EMPTY).optional(),
    types: z.array(z.enum(EVENT_TYPES)).min(1, NOT_EMPTY).optional(),
  }),
);

export const pipelineOptionsSchema: z.ZodType<PipelineSettings> = strict({
  // Basic authentication ends the key at a colon.
  writeKey: secretListSchema(
    z
      .string()
      .regex(/^[!-9;-~]{1,500}$/, 'must be ASCII text with no space or colon. Make one with: openssl rand -hex 24'),
  ).optional(),
  destinations: z.array(destinationSchema).min(1, 'must name a queue').max(LIMITS.pipelineDestinations),
});

/** What is wrong with a pipeline, beside the queues and the pipelines declared before it. Paths are in its options. */
export function findPipelineProblems(
  name: string,
  { writeKey, destinations }: PipelineSettings,
  queues: readonly string[],
  earlier: Iterable<readonly [string, PipelineSettings]>,
): { path: PropertyKey[]; message: string }[] {
  const problems: { path: PropertyKey[]; message: string }[] = [];
  for (const [other, settings] of earlier) {
    if (other === name) return [{ path: [], message: 'it has been declared already' }];
    if (writeKey?.some((key) => settings.writeKey?.includes(key)))
      problems.push({ path: ['writeKey'], message: `the pipeline "${other}" has the same key. Give each its own` });
  }
  if (queues.includes(ownQueueOf(name)))
    problems.push({ path: [], message: `it needs the queue name "${ownQueueOf(name)}" for itself. Rename that queue` });
  destinations.forEach(({ queue }, index) => {
    const path = ['destinations', index];
    const hint = queues.length > 0 ? suggest(queue, queues) : 'Declare it first.';
    if (!queues.includes(queue)) problems.push({ path, message: `there is no queue "${queue}". ${hint}` });
    else if (destinations.findIndex((other) => other.queue === queue) < index)
      problems.push({ path, message: `the queue "${queue}" is listed twice. Join the two into one` });
  });
  return problems;
}
