import { InvalidArgumentError, Option } from 'commander';
import type { RunOptions } from './with-run.ts';

type StoreName = RunOptions['store'];

const STORES: readonly StoreName[] = ['sqlite', 'postgres'];
const SHOWN_PROBLEMS = 5;

export const storeOption: Option = new Option('--store <name>', 'the store to test (default: each in turn)').choices(
  STORES,
);

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  };
}

/** Tests the chosen store, or each in turn, and sets the exit code. `passes` must clean up when its signal aborts. */
export async function forEachStore(
  chosen: StoreName | undefined,
  passes: (store: StoreName, signal: AbortSignal) => Promise<boolean>,
): Promise<void> {
  const interruption = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());
  try {
    for (const store of chosen ? [chosen] : STORES)
      if (!(await passes(store, interruption.signal))) process.exitCode = 1;
  } catch (error) {
    console.error(interruption.signal.aborted ? 'Interrupted.' : error);
    process.exitCode = interruption.signal.aborted ? 130 : 1;
  }
}

export function number(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

export function row(heading: string, text: string): void {
  console.log(`  ${heading.padEnd(15)} ${text}`);
}

/** Counts, by heading and then by label. */
export function printFigures(figures: Record<string, Record<string, number>>): void {
  for (const [heading, counts] of Object.entries(figures)) {
    const parts = Object.entries(counts)
      .sort()
      .map(([label, count]) => `${label}: ${number(count)}`);
    row(heading, parts.join(', ') || 'none');
  }
}

export function printVerdict(promise: string, problems: readonly string[]): void {
  row(problems.length === 0 ? 'ok' : `FAILED (${number(problems.length)})`, promise);
  for (const problem of problems.slice(0, SHOWN_PROBLEMS)) row('', problem);
}
