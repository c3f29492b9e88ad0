import type { JobExtras } from '../../core/jobs/job-extras.ts';
import { PRIORITY } from '../../core/jobs/job-state.ts';
import { lenientPlacementOf } from '../../core/jobs/placement.ts';
import { encodeBody, payloadTextOf } from '../../core/messages/body.ts';
import { encodeMetadata, type Message } from '../../core/messages/message.ts';
import { placementPathsOf, type QueueDefinition } from '../../core/queues/queue-definition.ts';
import type { HeldKey } from '../../store/queries/jobs/keys.ts';
import type { Prepared } from './additions.ts';

/** How a message from another system is stored. */
export interface Arrival {
  /** While this key is held, the message is a duplicate. */
  readonly key?: HeldKey | undefined;
  /** For a message that has failed there: its error, as for `addFailed`, and when, in epoch milliseconds. */
  readonly failed?: { readonly error: unknown; readonly at?: number | undefined } | undefined;
}

/**
 * Makes a message from another system ready for `Producer.addPrepared`. Its sender cannot correct it, so it is never
 * refused for its size, the queue's schema, or a bad group or order key.
 */
export function prepareMessage(
  queue: string,
  definition: QueueDefinition,
  message: Message,
  { key, failed }: Arrival = {},
): Prepared {
  const body = encodeBody(message.body);
  const extras: JobExtras = { encoding: body.encoding, message: encodeMetadata(message) };
  return {
    queue,
    payloads: [body.payload],
    placements: [lenientPlacementOf(payloadTextOf(body), placementPathsOf(definition))],
    hasGroups: definition.groups !== null,
    priority: PRIORITY.normal,
    delayMs: 0,
    key: key ?? null,
    extras: JSON.stringify(extras),
    failed: failed && { ...failed, definition },
  };
}
