import { addAbortSignal } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Failure, misuse } from '../failure.ts';
import { safeLine } from './safe-text.ts';

/** Prompts are written to standard error, because a script may be reading standard output. */
function contextOf(signal: AbortSignal): { output: NodeJS.WritableStream; signal: AbortSignal } {
  return { output: process.stderr, signal };
}

/** Whether there is a person to ask. */
export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Returns only if the answer is yes, or `--yes` was given. */
export async function confirm(question: string, { yes }: { yes?: boolean }, signal: AbortSignal): Promise<void> {
  if (yes) return;
  if (!isInteractive())
    throw new Failure('not_confirmed', `There is no terminal to ask "${question}" To go ahead, add --yes.`);
  const { default: ask } = await import('@inquirer/confirm');
  if (!(await ask({ message: safeLine(question), default: false }, contextOf(signal))))
    throw new Failure('not_confirmed', 'Not confirmed.');
}

/**
 * Reads a new password. At a terminal it is typed twice and hidden. Otherwise it is the only line of standard input.
 */
export async function readPassword(user: string, signal: AbortSignal): Promise<string> {
  if (!process.stdin.isTTY) {
    const line = (await text(addAbortSignal(signal, process.stdin))).replace(/\r?\n$/, '');
    if (/^[^\r\n]+$/.test(line)) return line;
    throw misuse('Give the password as the one line of standard input, or run this in a terminal to be asked for it.');
  }
  const { default: ask } = await import('@inquirer/password');
  const password = await ask({ message: `New password for ${safeLine(user)}:` }, contextOf(signal));
  if (password === (await ask({ message: 'The same again:' }, contextOf(signal)))) return password;
  throw misuse('The two passwords differ. Nothing was changed.');
}
