import { writeStandard } from '../../server/write-standard.ts';
import { fileFailure } from '../failure.ts';
import { safeLines } from './safe-text.ts';

// Every command prints through this file, so control characters in stored text are escaped in one place.

/** A part of a command's result. An empty one is left out. */
export type Paragraph = string | false | null | undefined;

/**
 * Writes text to standard output unchanged, except that control characters are escaped for a terminal. Returns false
 * when the reader has closed the output.
 */
export function writeExact(data: string | Buffer): Promise<boolean> {
  return new Promise((resolve, reject) => {
    writeStandard(process.stdout, process.stdout.isTTY ? safeLines(data.toString()) : data, (error) => {
      const { code } = (error ?? {}) as NodeJS.ErrnoException;
      if (!error || code === 'EPIPE' || code === 'ERR_STREAM_DESTROYED') resolve(!error);
      else reject(fileFailure('write', 'to standard output', error));
    });
  });
}

/** Prints a command's result. */
export async function print(...paragraphs: Paragraph[]): Promise<void> {
  await writeExact(`${safeLines(paragraphs.filter(Boolean).join('\n\n'))}\n`);
}

/** Prints the value with `--json`, and otherwise the paragraphs that describe it. */
export function report({ json }: { json?: boolean }, value: object, describe: () => Paragraph[]): Promise<void> {
  return json ? print(JSON.stringify(value)) : print(...describe());
}

/** Prints a warning or other remark on standard error, so that it is not mixed into the result. */
export function note(text: string): void {
  process.stderr.write(`${safeLines(text)}\n`);
}
