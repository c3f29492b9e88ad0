import { parsePayload } from '../jobs/payload.ts';
import { isReadable, utf8Of } from './readable.ts';

/**
 * How a body that is not plain JSON is kept in the payload column, which always holds JSON. `text` and `base64` are a
 * JSON string, and `bom` is JSON whose byte order mark was taken off.
 */
export type BodyEncoding = 'text' | 'base64' | 'bom';

/** A body as it is stored. Without an `encoding`, the bytes are the payload's own. */
export interface StoredBody {
  readonly payload: string;
  readonly encoding?: BodyEncoding | undefined;
}

const BOM = '\uFEFF';

/** Any bytes, in a form from which `decodeBody` gives back exactly those bytes. */
export function encodeBody(bytes: Uint8Array): StoredBody {
  const text = utf8Of(bytes);
  if (text !== null) {
    if (isPayload(text)) return { payload: text };
    if (text.startsWith(BOM) && isPayload(text.slice(1))) return { payload: text.slice(1), encoding: 'bom' };
    if (isReadable(text)) return { payload: JSON.stringify(text), encoding: 'text' };
  }
  return { payload: `"${toBase64(bytes)}"`, encoding: 'base64' };
}

export function decodeBody({ payload, encoding }: StoredBody): Buffer {
  if (encoding === 'base64') return Buffer.from(payload.slice(1, -1), 'base64');
  if (encoding === 'text') return Buffer.from(JSON.parse(payload));
  return Buffer.from(encoding === 'bom' ? BOM + payload : payload);
}

export function isJsonBody({ encoding }: Pick<StoredBody, 'encoding'>): boolean {
  return encoding === undefined || encoding === 'bom';
}

/** The payload that a body has. It is `null` for a body that is not JSON. */
export function payloadTextOf(body: StoredBody): string {
  return isJsonBody(body) ? body.payload : 'null';
}

export function toBase64({ buffer, byteOffset, byteLength }: Uint8Array): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString('base64');
}

function isPayload(text: string): boolean {
  // A failed parse is slow, and most other text is ruled out by its first character.
  if (!/^\s*[[{"\dtfn-]/.test(text)) return false;
  try {
    parsePayload(text, Infinity, 'body');
    return true;
  } catch {
    return false;
  }
}
