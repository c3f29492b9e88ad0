import { fstatSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';

/** Standard output or standard error. */
export type StandardStream = NodeJS.WriteStream & { readonly fd: number };

const isFile = new Map<number, boolean>();

/**
 * Writes text and says whether all of it was written. On a file, the stream's own `write` reports success when a full
 * disk has taken only a part.
 */
export function writeStandard(
  stream: StandardStream,
  text: string | Uint8Array,
  done: (error?: NodeJS.ErrnoException | null) => void,
): void {
  if (!isFile.has(stream.fd)) isFile.set(stream.fd, fstatSync(stream.fd).isFile());
  if (!isFile.get(stream.fd)) {
    stream.write(text, done);
    return;
  }
  let failure: NodeJS.ErrnoException | null = null;
  try {
    writeFileSync(stream.fd, text);
  } catch (error) {
    failure = error as NodeJS.ErrnoException;
  }
  done(failure);
}

/** Why a write failed, in plain words where it is for lack of space. */
export function reasonOfWriteError({ code, errno, message }: NodeJS.ErrnoException): string {
  if (code === 'ENOSPC') return 'the disk is full';
  // Node 20 has no name for this error.
  return code === 'EDQUOT' || errno === -constants.errno.EDQUOT ? "this user's share of the disk is full" : message;
}
