import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, runProgram } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';

/** Starts the built `reprise db`. */
export function startDb(...args: string[]) {
  return runProgram([process.execPath, join(ROOT, 'dist/cli/main.js'), 'db', ...args], tempFolder());
}

/** Runs `reprise db` to its end. */
export async function runDb(...args: string[]) {
  const { exited, output } = startDb(...args);
  return { code: await exited, ...output };
}

/** A matcher for a run that failed with a one-line error containing these words. */
export function refusedWith(words: string) {
  return { code: 1, stdout: '', stderr: expect.stringMatching(new RegExp(`^reprise: .*${words}.*\\n$`)) };
}
