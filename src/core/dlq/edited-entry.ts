import { z } from 'zod';
import { encodePayload, parseJson, RawJson } from '../jobs/payload.ts';
import { LIMITS } from '../limits.ts';
import { nameSchema } from '../name.ts';
import { RepriseError } from '../reprise-error.ts';
import { jsonSourceAt } from '../text/json-source.ts';
import { validate } from '../validate.ts';

/** What an edit reads of an exported entry. The other fields are ignored. */
const editInputSchema = z.object({
  id: nameSchema,
  payload: z.unknown().optional(),
  payloadText: z.string().optional(),
  /** It is read only to refuse a change to it, which would otherwise be ignored. */
  bodyBase64: z.string().optional(),
  origin: z.string().optional(),
  /** How many times the payload had been edited when it was read. An export has the list `revisions` instead. */
  revision: z.int().min(0).max(1_000_000_000).optional(),
  revisions: z.array(z.unknown()).optional(),
});
/** An entry's id and new payload, or a whole exported entry whose payload was changed. */
export type EditInput = z.input<typeof editInputSchema>;

/** An `EditInput` that has been checked. It has at least one of `payload` and `payloadText`, both as JSON text. */
export interface EditedEntry extends Omit<EditInput, 'payload' | 'revisions'> {
  readonly payload: string | undefined;
}

/** What a bulk edit did, or with a dry run would do. */
export const editResultSchema = z.object({
  edited: z.int(),
  unchanged: z.int().describe('Entries whose payload was not changed, or has this change already'),
  rejected: z.array(z.object({ id: z.string(), reason: z.string() })).describe('Entries that were left as they are'),
});
export type EditResult = z.output<typeof editResultSchema>;

export function checkEditedEntry(given: unknown, subject: string): EditedEntry {
  const { id, origin, revision, revisions, payload, payloadText, bodyBase64 } = validate(
    editInputSchema,
    given,
    subject,
  );
  if (payload === undefined && payloadText === undefined)
    throw new RepriseError('invalid_input', `Invalid ${subject}: payload: is required`);
  const encode = (value: unknown): string => encodePayload(value, LIMITS.importLineBytes, `payload of the ${subject}`);
  return {
    id,
    origin,
    bodyBase64,
    revision: revision ?? revisions?.length,
    payload: payload === undefined ? undefined : encode(payload),
    payloadText: payloadText === undefined ? undefined : encode(new RawJson(payloadText)),
  };
}

/** Reads one entry of an export from its JSON text. */
export function readEditedEntry(text: string, subject: string): EditedEntry {
  const fields = Object(parseJson(text, subject));
  const exact = jsonSourceAt(text, ['payload']);
  const payload = exact === undefined ? undefined : new RawJson(exact);
  return checkEditedEntry(
    { ...fields, payload, payloadText: fields.payload_text, bodyBase64: fields.body_base64 },
    subject,
  );
}

/** Throws if two entries have one id, because it is not clear which payload is meant. */
export function requireNewId(seen: Set<string>, { id }: EditedEntry, subject: string): void {
  if (seen.has(id)) throw new RepriseError('invalid_input', `Invalid ${subject}: ${id} is given twice.`);
  seen.add(id);
}
