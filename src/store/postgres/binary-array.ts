import type { Column } from '../statement.ts';

const ELEMENT_OIDS: Record<Column['type'], number> = { integer: 20, real: 701, text: 25 };
const HEADER_BYTES = 20;

/** A column as an array in PostgreSQL's binary format, which spares both sides the escaping of every payload. */
export function binaryArray({ type, values }: Column): Buffer {
  let size = HEADER_BYTES + 4 * values.length;
  for (const value of values) if (value !== null) size += typeof value === 'string' ? Buffer.byteLength(value) : 8;
  const buffer = Buffer.allocUnsafe(size);
  // Dimensions, whether there are nulls, the element type, the length, and the first index.
  const header = [1, values.includes(null) ? 1 : 0, ELEMENT_OIDS[type], values.length, 1];
  let offset = 0;
  for (const field of header) offset = buffer.writeInt32BE(field, offset);
  for (const value of values) {
    if (value === null) offset = buffer.writeInt32BE(-1, offset);
    else if (typeof value === 'string') {
      const length = buffer.write(value, offset + 4);
      offset = buffer.writeInt32BE(length, offset) + length;
    } else {
      offset = buffer.writeInt32BE(8, offset);
      if (type === 'real') offset = buffer.writeDoubleBE(value, offset);
      else offset = buffer.writeUInt32BE(value >>> 0, buffer.writeInt32BE(Math.floor(value / 2 ** 32), offset));
    }
  }
  return buffer;
}
