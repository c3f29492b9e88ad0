import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ROOT } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

const COMMAND = [process.execPath, join(ROOT, 'dist/cli/main.js')];

/** Whether util-linux's `script` is here to give a command a terminal. */
export const hasPseudoTerminal = /util-linux/.test(String(spawnSync('script', ['--version']).stdout));

type Words = string | string[];

/** The built command, in one folder and with only the given variables. Text is split into arguments at its spaces. */
export function cliIn(env: Record<string, string> = {}, folder = tempFolder()) {
  const argvOf = (words: Words) => [...COMMAND, ...(typeof words === 'string' ? words.split(' ') : words)];

  function launch([program, ...args]: string[], more = {}) {
    const child = spawn(program, args, { cwd: folder, env: { ...env, ...more } });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    // A command that refuses may not read its input.
    child.stdin.on('error', () => {});
    const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await ended;
    });
    const shows = (text: string) => waitFor(() => expect(output.stdout + output.stderr).toContain(text));
    return { child, ended, shows };
  }

  function run(words: Words, input: string | Buffer = '', more = {}) {
    const { child, ended } = launch(argvOf(words), more);
    child.stdin.end(input);
    return ended;
  }

  /** The standard output of a command that must succeed. */
  async function ok(words: Words, input?: string | Buffer) {
    const { code, stdout, stderr } = await run(words, input);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  return {
    folder,
    run,
    ok,
    start: (words: Words) => launch(argvOf(words)),
    json: async (words: string, input?: string) => JSON.parse(await ok(`${words} --json`, input)),
    /** The standard error of a command that must fail. */
    async refused(words: Words, input?: string | Buffer, more = {}) {
      const { code, stderr } = await run(words, input, more);
      expect(code, stderr).toBe(1);
      expect(stderr).not.toMatch(/\n +at /);
      return stderr;
    },
    /** Starts a command on a real pseudo-terminal. All that it shows comes as `stdout`. */
    atTerminal(words: Words, columns = 80) {
      const line = `stty cols ${columns} rows 50; exec '${argvOf(words).join("' '")}'`;
      const running = launch(['script', '-qefc', line, '/dev/null'], { PATH: process.env.PATH, TERM: 'xterm' });
      const answer = async (question: string, keys: string) => {
        await running.shows(question);
        running.child.stdin.write(keys);
      };
      return { ...running, answer };
    },
  };
}
