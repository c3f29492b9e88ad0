import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { type FileHandle, open, stat, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { fileFailure, interruption } from '../failure.ts';

const CHUNK_BYTES = 256 * 1024;

/** Input that can be read more than once: to check all of it, and then to store it. */
export interface Source {
  /** The name to show in messages. */
  readonly name: string;
  readonly size: number;
  chunks(): AsyncIterable<Uint8Array>;
}

/** Runs `work` on a file, or on standard input for `-`. */
export async function withSource<Result>(
  path: string,
  signal: AbortSignal,
  work: (source: Source) => Promise<Result>,
): Promise<Result> {
  const name = path === '-' ? 'standard input' : path;
  const file = await openRereadable(path, signal).catch((error) => {
    throw fileFailure('read', name, error);
  });
  try {
    const { size } = await file.stat();
    return await work({ name, size, chunks: () => chunksOf(file, size, signal) });
  } finally {
    await file.close();
  }
}

/**
 * Reads only the first `size` bytes, so that lines appended after the validation are not stored without being
 * validated.
 */
async function* chunksOf(file: FileHandle, size: number, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  for (let position = 0; position < size; ) {
    if (signal.aborted) throw interruption();
    const { buffer, bytesRead } = await file.read({
      buffer: Buffer.alloc(Math.min(CHUNK_BYTES, size - position)),
      position,
    });
    if (bytesRead === 0) throw new Error('The file became shorter while it was being read.');
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

async function openRereadable(path: string, signal: AbortSignal): Promise<FileHandle> {
  if (path === '-') return spool(() => addAbortSignal(signal, process.stdin));
  return (await stat(path)).isFile() ? open(path) : spool(() => createReadStream(path, { signal }));
}

/**
 * Copies a pipe to a temporary file. The file is unlinked as soon as it is open, so it disappears however the process
 * ends.
 */
async function spool(pipe: () => Readable): Promise<FileHandle> {
  const path = join(tmpdir(), `reprise-${randomUUID()}`);
  const cannotWrite = (error: unknown): never => {
    throw fileFailure('write', path, error);
  };
  const file = await open(path, 'wx+', 0o600).catch(cannotWrite);
  try {
    await unlink(path);
    for await (const chunk of pipe()) await file.appendFile(chunk).catch(cannotWrite);
    return file;
  } catch (error) {
    await file.close();
    throw error;
  }
}
