import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { exactText, nameSchema } from '../name.ts';
import { strict } from '../validate.ts';
import { isTable, type MessageHeaders } from './headers.ts';
import type { MessageOrigin } from './message.ts';

/** The values are checked when they are encoded. */
const headersSchema = z.custom<MessageHeaders>(isTable, 'must be an object of names and values');

/** It is sent as an HTTP header, so it must be printable ASCII. */
export const contentTypeSchema: z.ZodString = exactText(LIMITS.keyLength).regex(/^[ -~]*$/, 'must be ASCII');

export const messageOptionsShape: {
  headers: z.ZodOptional<z.ZodType<MessageHeaders>>;
  contentType: z.ZodOptional<z.ZodString>;
  origin: z.ZodOptional<z.ZodType<MessageOrigin>>;
} = {
  headers: headersSchema.optional(),
  contentType: contentTypeSchema.optional(),
  origin: strict({
    system: nameSchema,
    queue: exactText(LIMITS.keyLength).optional(),
    properties: headersSchema.optional(),
  }).optional(),
};
