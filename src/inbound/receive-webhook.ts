import { createHash } from 'node:crypto';
import { formatId } from '../core/id.ts';
import { contentTypeSchema } from '../core/messages/message-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Engine } from '../engine/engine.ts';
import type { AddResult } from '../engine/jobs/additions.ts';
import { prepareMessage } from '../engine/jobs/prepare-message.ts';
import type { Added } from '../store/queries/jobs/addition.ts';
import type { HeldKey } from '../store/queries/jobs/keys.ts';
import { eventHeadersOf, type HttpHeaders, SCHEMES } from './schemes.ts';
import { verifyRequest } from './verify-request.ts';

const REPEATS_DROPPED_MS = 7 * 86_400_000;

/** Verifies a sender's request and stores it as a job. `readBody` is called only if the headers may be genuine. */
export async function receiveWebhook(
  { runtime: { queues }, producer, calls }: Engine,
  queue: string,
  headers: HttpHeaders,
  readBody: (maxBytes: number) => Promise<Uint8Array>,
): Promise<AddResult> {
  const { inbound } = queues.settingsOf(queue);
  if (!inbound) throw new RepriseError('unknown_queue', 'No queue of this name has the option "inbound".');
  // Senders sign with the real time, whatever clock the store has.
  const verifyBody = verifyRequest(inbound, headers, Date.now());
  const definition = await queues.definitionOf(queue);
  const body = await readBody(definition.maxPayloadBytes);
  verifyBody(body);

  const scheme = SCHEMES[inbound.verify];
  const message = {
    body,
    headers: eventHeadersOf(scheme, headers),
    contentType: contentTypeSchema.safeParse(headers['content-type']).data,
    origin: { system: inbound.verify },
  };
  const key = keyOf(scheme.idOf(headers, () => jsonOf(body)));
  const prepared = prepareMessage(queue, definition, message, { key });
  const [{ firstId, duplicate }] = (await calls.during(() => producer.addPrepared([prepared]))) as [Added];
  return { id: formatId('job', firstId), duplicate };
}

/** A request with no id is never taken for a repeat. The id is hashed, because it may have any length. */
function keyOf(id: unknown): HeldKey | undefined {
  if (typeof id !== 'string' || id === '') return undefined;
  const name = `inbound:${createHash('sha256').update(id).digest('base64url')}`;
  return { name, holdMs: REPEATS_DROPPED_MS, digest: null };
}

function jsonOf(body: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(body));
  } catch {
    return null;
  }
}
