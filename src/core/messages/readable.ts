// How the panel and the CLI show bytes and headers. The panel includes this file, so it uses nothing from Node.

const CONTROL_CHARACTER = /[^\P{Control}\t\n\r]/u;
const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** A longer binary body is cut, because nobody reads it as hex. */
const HEX_BYTES = 4096;

export function utf8Of(bytes: Uint8Array): string | null {
  try {
    return decoder.decode(bytes);
  } catch {
    return null;
  }
}

export function isReadable(text: string | null): text is string {
  return text !== null && !CONTROL_CHARACTER.test(text);
}

export function bytesOfBase64(base64: string): Uint8Array<ArrayBuffer> {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

/** A body as text if it can be read, and otherwise as hex. `form` says which, and how large it is. */
export function readableBody(base64: string, rowBytes = 16): { form: string; text: string } {
  const bytes = bytesOfBase64(base64);
  const size = `${bytes.length.toLocaleString('en-US')} ${bytes.length === 1 ? 'byte' : 'bytes'}`;
  const text = utf8Of(bytes);
  if (isReadable(text)) return { form: `${size} of text`, text };
  const rows: string[] = [];
  for (let at = 0; at < Math.min(bytes.length, HEX_BYTES); at += rowBytes) {
    const row = bytes.subarray(at, at + rowBytes);
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, '.');
    rows.push(`${at.toString(16).padStart(4, '0')}  ${hexOf(row).padEnd(3 * rowBytes)} ${letters}`);
  }
  const part = bytes.length > HEX_BYTES ? `, the first ${HEX_BYTES.toLocaleString('en-US')}` : '';
  return { form: `${size}${part} in hex`, text: rows.join('\n') };
}

/** The names and values of headers that are written as JSON. */
export function readableHeaders(headers: object = {}): [name: string, value: string][] {
  return Object.entries(headers).map(([name, value]) => [name, readableValue(value) || '""']);
}

function readableValue(value: unknown): string {
  if (typeof value === 'string') return value;
  const [[tag, inner] = [], other] = Object.entries(Object(value));
  if (other || typeof inner !== 'string') return JSON.stringify(value);
  if (tag !== '$bytes') return /^\$(bigint|date|number)$/.test(String(tag)) ? inner : JSON.stringify(value);
  const bytes = bytesOfBase64(inner);
  const text = utf8Of(bytes);
  return isReadable(text) ? text : `hex ${hexOf(bytes)}`;
}

function hexOf(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ');
}
