import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import type { Reprise, RepriseOptions } from '../../src/index.ts';
import { waitFor } from './wait-for.ts';

/** What a script is given. It runs in another process, so it can use nothing else from its test. */
export interface ScriptTools {
  reprise: Reprise;
  /** Adds a line to `lines`, before it returns. */
  say(line: unknown): void;
  sleep(ms: number): Promise<void>;
  /** Blocks the event loop until the test calls `unfreeze`. */
  freeze(): void;
}

/** Runs a module that may import the built package by its name. The process is killed when the test ends. */
export function runModule(source: string) {
  const child = spawn(process.execPath, ['--input-type=module', '--eval', source], {
    cwd: fileURLToPath(new URL('../..', import.meta.url)),
  });
  const lines: string[] = [];
  let stderr = '';
  createInterface(child.stdout).on('line', (line) => lines.push(line));
  child.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, stderr }));
  const kill = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => void (await kill('SIGKILL')));
  return {
    lines,
    ended,
    kill,
    unfreeze: () => child.stdin.write('\n'),
    said: (line: string) => waitFor(() => expect(lines, stderr).toContain(line)),
  };
}

/** Runs a function in a process of its own, with an instance of the built package. */
export function runScript(options: RepriseOptions, script: (tools: ScriptTools) => unknown) {
  return runModule(`
    import { readSync, writeSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { createReprise } from 'reprise-queue';
    // Otherwise \`say\` would fail while the test is too busy to read.
    process.stdout._handle.setBlocking(true);
    await (${script})({
      reprise: await createReprise(${JSON.stringify(options)}),
      say: (line) => void writeSync(1, line + '\\n'),
      freeze: () => void readSync(0, Buffer.alloc(1)),
      sleep,
    });`);
}

/** The end of a process that exited by itself and printed no error. */
export const CLEAN_EXIT = { code: 0, signal: null, stderr: '' };
