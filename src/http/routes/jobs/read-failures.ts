import { z } from 'zod';
import { timeSchema } from '../../../core/dlq/filter.ts';
import { type AddSettings, addFailedOptionsSchema, keySchema } from '../../../core/jobs/add-options.ts';
import { parseJson, RawJson } from '../../../core/jobs/payload.ts';
import { LIMITS } from '../../../core/limits.ts';
import { readWrittenMetadata, writtenMessageShape } from '../../../core/messages/written-message.ts';
import { nameSchema } from '../../../core/name.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { jsonSourceAt } from '../../../core/text/json-source.ts';
import { strict, validate } from '../../../core/validate.ts';
import type { FailureReport } from '../../../engine/jobs/add-failures.ts';
import { camelValue, snakeSchema } from '../../snake-case.ts';

const fieldsSchema = strict({
  payload: z.unknown().optional(),
  ...writtenMessageShape,
  key: keySchema.optional().describe('As the parameter, for this failure alone'),
  failedAt: timeSchema
    .refine((time) => time.getTime() >= 0, 'must not be before 1970')
    .optional()
    .describe('Default: now, which a time in the future also means'),
  error: strict({
    message: z.string(),
    code: z.union([z.string(), z.number()]).optional(),
    step: nameSchema.optional(),
    stack: z.string().optional(),
    permanent: z.boolean().optional().describe('Skips the retries'),
  }),
});

export const failureSchema: z.ZodType = snakeSchema(fieldsSchema);

/** The most that one failure may take: its body in Base64, its headers and its error. */
export function failureBytes(maxPayloadBytes: number): number {
  return Math.ceil((maxPayloadBytes * 4) / 3) + LIMITS.metadataBytes + LIMITS.requestBytes;
}

/** Reads one failure from its JSON text. `shared` are the options that the request gives to all its failures. */
export function readFailure(text: string, label: string, shared: AddSettings): FailureReport {
  const given = text.trim() === '' ? {} : parseJson(text, label);
  const fields = camelValue(validate(failureSchema, given, label)) as z.output<typeof fieldsSchema>;
  const { payload, bodyBase64, key = shared.key, failedAt, error } = fields;
  if (bodyBase64 === undefined ? payload === undefined : (payload ?? null) !== null) {
    const problem = payload === undefined ? 'payload: is required' : 'give payload or body_base64, not both';
    throw new RepriseError('invalid_input', `Invalid ${label}: ${problem}`);
  }
  const value =
    bodyBase64 === undefined
      ? new RawJson(jsonSourceAt(text, ['payload']) as string, `payload of the ${label}`)
      : Buffer.from(bodyBase64, 'base64');
  const options = { ...shared, ...readWrittenMetadata(fields, label), key, failedAt };
  return { label, value, error, settings: validate(addFailedOptionsSchema, options, label) };
}
