import { decodeBody } from '../messages/body.ts';
import { readMetadata, storedBodyOf } from '../messages/message.ts';

/** Whether a job's body, headers or origin have the text in any letter case, also as bytes or with JSON's escapes. */
export function containsText(job: { payload: string; extras: string | null }, text: string): boolean {
  const wanted = text.toLowerCase();
  const isIn = (value: unknown): boolean => {
    if (value instanceof Uint8Array) return isIn(Buffer.from(value).toString());
    if (typeof value === 'object' && value !== null) return Object.values(value).some(isIn);
    return value !== undefined && String(value).toLowerCase().includes(wanted);
  };
  return isIn([decodeBody(storedBodyOf(job)), JSON.parse(job.payload), readMetadata(job.extras)]);
}
