import { z } from 'zod';

const jsonHeaders = z.record(z.string(), z.unknown());

/** What the detail views and an export have of a message. A plain job has none of these fields. */
export const messageViewShape = {
  headers: jsonHeaders.optional().describe("A message's headers"),
  contentType: z.string().optional().describe("The body's media type"),
  messageOrigin: z
    .object({ system: z.string(), queue: z.string().optional(), properties: jsonHeaders.optional() })
    .optional()
    .describe('Where the message was before it came to Reprise'),
  bodyBase64: z.string().optional().describe('The exact bytes of a body that is not plain JSON'),
};
export type MessageView = z.output<z.ZodObject<typeof messageViewShape>>;
