import { applySchema, parsePayload } from '../../core/jobs/payload.ts';
import { readPayloadFacts } from '../../core/jobs/payload-facts.ts';
import { RepriseError, type RepriseErrorCode } from '../../core/reprise-error.ts';
import type { EditablePayload } from '../../store/queries/dlq/editable-payloads.ts';
import type { Edit } from '../../store/queries/dlq/revisions.ts';
import type { Runtime } from '../runtime.ts';

const REASON_LENGTH = 300;

/** The errors that are about one entry, and do not stop the edit of others. */
const REJECTING: readonly RepriseErrorCode[] = [
  'invalid_input',
  'invalid_json',
  'invalid_payload',
  'too_large',
  'not_found',
  'wrong_status',
  'lease_held',
  'version_mismatch',
];

/**
 * Throws unless the entry's queue accepts the new payload. This process may not know the queue's schema, but a worker
 * validates the payload again before it runs the job.
 */
export async function checkEdit(
  { queues }: Runtime,
  entry: EditablePayload,
  payload: string,
  subject: string,
): Promise<Edit> {
  const { maxPayloadBytes, searchKeys } = await queues.definitionOf(entry.queue);
  parsePayload(payload, maxPayloadBytes, subject);
  const { schema } = queues.settingsOf(entry.queue);
  if (schema) {
    await applySchema(schema, payload, subject).catch((cause) => {
      if (cause instanceof RepriseError) throw cause;
      throw new RepriseError('invalid_payload', `The queue's schema threw on the ${subject}: ${String(cause)}`, {
        cause,
      });
    });
  }
  return { entry, payload, facts: readPayloadFacts(payload, searchKeys) };
}

/** Why one entry of a bulk edit is left as it is. An error that is not about the entry is thrown again. */
export function rejectionFor({ redactor }: Runtime, error: unknown): string {
  if (error instanceof RepriseError && REJECTING.includes(error.code))
    return redactor.clean(error.message, REASON_LENGTH);
  throw error;
}
