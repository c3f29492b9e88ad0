import { writeStandard } from '../../server/write-standard.ts';
import { fileFailure } from '../failure.ts';
import { safeLines } from './safe-text.ts';

// All stored text that a command prints passes through here, so none has to remember to make it safe.

/** A part of a command's result. An empty one is left out. */
export type Paragraph = string | false | null | undefined;

/** Writes text as it is, but to a terminal only what is safe. Gives false once nobody is reading. */
export function writeExact(data: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    writeStandard(process.stdout, process.stdout.isTTY ? safeLines(data) : data, (error) => {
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

/** Says something beside the result, on standard error. */
export function note(text: string): void {
  process.stderr.write(`${safeLines(text)}\n`);
}
