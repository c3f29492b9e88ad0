import type { Column } from '../statement.ts';

const ELEMENT_OIDS: Record<Column['type'], number> = { integer: 20, real: 701, text: 25 };
const HEADER_BYTES = 20;

/** A column as an array in PostgreSQL's binary format, which spares both sides the escaping of every payload. */
export function binaryArray({ type, values }: Column): Buffer {
  let size = HEADER_BYTES + 4 * values.length;
  for (const value of values) if (value !== null) size += typeof value === 'string' ? Buffer.byteLength(value) : 8;
  const buffer = Buffer.allocUnsafe(size);
  const view = new DataView(buffer.buffer, buffer.byteOffset, size);
  // Dimensions, whether there are nulls, the element type, the length, and the first index.
  const header = [1, values.includes(null) ? 1 : 0, ELEMENT_OIDS[type], values.length, 1];
  for (const [index, field] of header.entries()) view.setInt32(4 * index, field);
  let offset = HEADER_BYTES;
  for (const value of values) {
    let length = 8;
    if (value === null) length = -1;
    else if (typeof value === 'string') length = buffer.write(value, offset + 4);
    else if (type === 'real') view.setFloat64(offset + 4, value);
    else {
      view.setInt32(offset + 4, Math.floor(value / 2 ** 32));
      view.setUint32(offset + 8, value);
    }
    view.setInt32(offset, length);
    offset += 4 + Math.max(0, length);
  }
  return buffer;
}
