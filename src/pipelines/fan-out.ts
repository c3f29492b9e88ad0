import { createHash } from 'node:crypto';
import { formatId } from '../core/id.ts';
import type { JobExtras } from '../core/jobs/job-extras.ts';
import { PRIORITY } from '../core/jobs/job-state.ts';
import { applySchema, checkSize } from '../core/jobs/payload.ts';
import { lenientPlacementOf, type Placement, placementOf } from '../core/jobs/placement.ts';
import { readThrown } from '../core/jobs/read-thrown.ts';
import { LIMITS } from '../core/limits.ts';
import { ownQueueOf, type PipelineDestination } from '../core/pipelines/pipeline-options.ts';
import type { QueueDefinition } from '../core/queues/queue-definition.ts';
import type { Engine } from '../engine/engine.ts';
import type { Prepared } from '../engine/jobs/additions.ts';
import { currentTraceparent } from '../engine/jobs/tracing.ts';
import type { Added } from '../store/queries/jobs/addition.ts';
import type { HeldKey } from '../store/queries/jobs/keys.ts';
import type { Flaw, ReadEvent } from './read-event.ts';
import { takes } from './routing.ts';

/** What became of one event. */
export interface SendResult {
  /** Null for something that is not an event at all. */
  readonly messageId: string | null;
  /** One for each destination that takes it, or for an invalid event one in the pipeline's own queue. */
  readonly jobs: readonly SentJob[];
}

/** An event's job in one queue. */
export interface SentJob {
  readonly id: string;
  readonly queue: string;
  /** Whether the queue had this message id already. If so, `id` is that job's and nothing was added. */
  readonly duplicate: boolean;
  /** Why the job is a dead letter from the start; otherwise null. */
  readonly error: string | null;
}

interface Plan {
  readonly messageId: string | null;
  readonly jobs: { queue: string; flaw: Flaw | null }[];
}

const DEDUPLICATE_MS = 86_400_000;

/** Stores every job of every event in one transaction. */
export async function fanOut(
  { runtime: { queues, redactor }, producer }: Engine,
  pipeline: string,
  destinations: readonly PipelineDestination[],
  events: Iterable<ReadEvent>,
): Promise<SendResult[]> {
  const extras = JSON.stringify({ pipeline, traceparent: currentTraceparent() } satisfies JobExtras);
  const definitions = new Map<string, QueueDefinition>();
  const additions: Prepared[] = [];
  const plans: Plan[] = [];
  for (const event of events) {
    const payloads = [event.text];
    const key = keyOf(pipeline, event);
    const chosen = event.flaw
      ? [{ queue: ownQueueOf(pipeline) }]
      : destinations.filter((destination) => takes(destination, event));
    const plan: Plan = { messageId: event.messageId, jobs: [] };
    for (const { queue } of chosen) {
      const definition = definitions.get(queue) ?? (await queues.definitionOf(queue));
      definitions.set(queue, definition);
      const { schema } = queues.settingsOf(queue);
      let { flaw } = event;
      let placements: Placement[] | undefined;
      const paths = flaw ? null : queues.placementPathsOf(queue, definition);
      try {
        if (paths) placements = [placementOf(event.text, {}, paths, 'event')];
        if (!flaw) checkSize(event.text, definition.maxPayloadBytes, 'event');
        if (!flaw && schema) await applySchema(schema, event.text, 'event');
      } catch (error) {
        // A validator that throws on an odd event has refused it too.
        const { message, detail } = readThrown(error);
        flaw = { message, code: detail ?? 'invalid_payload' };
        placements ??= [lenientPlacementOf(event.text, paths)];
      }
      const failed = flaw ? { error: { ...flaw, permanent: true }, definition } : undefined;
      const hasGroups = definition.groups !== null;
      additions.push({
        queue,
        payloads,
        placements,
        hasGroups,
        priority: PRIORITY.normal,
        delayMs: 0,
        key,
        extras,
        failed,
      });
      plan.jobs.push({ queue, flaw });
    }
    plans.push(plan);
  }

  const added = (await producer.addPrepared(additions)).values();
  return plans.map(({ messageId, jobs }) => ({
    messageId,
    jobs: jobs.map(({ queue, flaw }) => {
      const { firstId, duplicate } = added.next().value as Added;
      const error = flaw && redactor.clean(flaw.message, LIMITS.messageLength);
      return { id: formatId('job', firstId), queue, duplicate, error };
    }),
  }));
}

/**
 * The key that detects a repeated event. An event without a message id is identified by its text, so that a batch that
 * is sent twice leaves only one dead letter.
 */
function keyOf(pipeline: string, { messageId, text }: ReadEvent): HeldKey {
  // JSON escapes characters that some stores cannot hold, such as NUL.
  const identity = JSON.stringify(messageId === null ? [pipeline, null, text] : [pipeline, messageId]);
  // Hash the key only when necessary. Message ids often start with a time, so unhashed keys are close together in the
  // index, which makes inserts faster.
  const isPlain = messageId !== null && identity.length <= LIMITS.keyLength;
  const name = `event:${isPlain ? identity : createHash('sha256').update(identity).digest('base64')}`;
  return { name, holdMs: DEDUPLICATE_MS, digest: null };
}
