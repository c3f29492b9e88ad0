import { z } from 'zod';
import { checkSize } from '../jobs/payload.ts';
import { LIMITS } from '../limits.ts';
import { exactText, nameSchema } from '../name.ts';
import { RepriseError } from '../reprise-error.ts';
import { strict } from '../validate.ts';
import { encodeBody, payloadTextOf, type StoredBody } from './body.ts';
import { isBase64 } from './headers.ts';
import { encodeMetadata, type MessageMetadata, metadataFromJson } from './message.ts';
import type { MessageView } from './message-fields.ts';
import { contentTypeSchema } from './message-options.ts';

export const writtenHeadersSchema = z.record(z.string(), z.unknown(), 'must be an object of names and values');
export const base64Schema = z.string().refine(isBase64, 'must be Base64, with its padding and no line breaks');

/** A message as a request or an imported file writes it. */
export const writtenMessageShape = {
  headers: writtenHeadersSchema.optional(),
  contentType: contentTypeSchema.optional(),
  messageOrigin: strict({
    system: nameSchema,
    queue: exactText(LIMITS.keyLength).optional(),
    properties: writtenHeadersSchema.optional(),
  }).optional(),
  bodyBase64: base64Schema.optional().describe('A body of any bytes, in place of a payload'),
};

/** The metadata with its real types. It throws if a header is badly written, and names `subject`. */
export function readWrittenMetadata(written: MessageView, subject: string): MessageMetadata {
  const { headers, contentType, messageOrigin: origin } = written;
  try {
    return metadataFromJson({ headers, contentType, origin });
  } catch (cause) {
    throw new RepriseError('invalid_input', `Invalid ${subject}: ${(cause as Error).message}`, { cause });
  }
}

/** The text for `JobExtras.message`. A broker's metadata is never refused for its size, so the limit is wide. */
export function storedMetadataOf(written: MessageView, subject: string): string | undefined {
  const text = encodeMetadata(readWrittenMetadata(written, subject));
  if (text !== undefined) checkSize(text, LIMITS.largestPayloadBytes, `list of headers of the ${subject}`);
  return text;
}

/** The body of an exported entry or revision. It throws if its two forms disagree, as one has then been changed. */
export function storedBodyOfWritten(
  { payloadText, bodyBase64 }: { payloadText: string; bodyBase64?: string | undefined },
  subject: string,
): StoredBody {
  if (bodyBase64 === undefined) return { payload: payloadText };
  const body = encodeBody(Buffer.from(bodyBase64, 'base64'));
  if (payloadText === 'null' || payloadText === payloadTextOf(body)) return body;
  throw new RepriseError(
    'invalid_input',
    `In the ${subject}, payload and body_base64 differ. Delete the one that is out of date.`,
  );
}
