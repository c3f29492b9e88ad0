import { z } from 'zod';
import { parsePath } from '../dlq/parse-condition.ts';
import { nameSchema } from '../name.ts';
import { hasCode } from '../reprise-error.ts';

const MOST_PATHS = 100;

const pathSchema = nameSchema.superRefine((text, context) => {
  try {
    parsePath(text);
  } catch (error) {
    if (!hasCode(error, 'invalid_input')) throw error;
    context.addIssue(error.message);
  }
  // These would be read as plain names, match nothing, and leave the field in view.
  if (/^(\/|\$[.[])/.test(text)) context.addIssue('must be a dotted path, such as customer.email or items.*.note');
});

export const redactSchema: z.ZodType<string[]> = z
  .array(pathSchema, 'must be a list of paths, such as [customer.email]')
  .max(MOST_PATHS);
