import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { request } from 'undici';
import { noteSurprise, pause, type Run } from './run.ts';

const CLI = join(createRequire(import.meta.url).resolve('reprise-queue/package.json'), '../dist/cli/main.js');
const ADMIN_TOKEN = randomUUID();
const EXPECTED_STATUSES = [200, 201, 202, 409, 503];
const RESTART_MS = 100;
const AFTER_FAILED_START_MS = 500;

/** The API's answer. Status 0 means that none came. */
export interface Answer<Body> {
  readonly status: number;
  readonly body?: Body;
}

/** One `reprise serve` process under a supervisor, which starts it again whenever it ends. */
export class ServeProcess {
  readonly role: 'worker' | 'server';
  readonly slot: string;
  /** Whether the current process has finished starting. */
  ready = false;
  readonly #run: Run;
  readonly #database: string;
  #child: ChildProcess | undefined;
  #starts = 0;
  #url = '';

  constructor(run: Run, role: 'worker' | 'server', slot: string, database: string) {
    this.#run = run;
    this.role = role;
    this.slot = slot;
    this.#database = database;
    // The loop rejects only when the run is aborted, which does not need to be reported.
    const supervising = this.#supervise().catch(() => {});
    run.signal.addEventListener('abort', () => this.signal('SIGKILL'));
    run.defer(() => supervising);
  }

  /**
   * The name changes at each restart, so that killing one process cannot explain a duplicate from the process that
   * replaced it.
   */
  get name(): string {
    return `${this.slot}#${this.#starts}`;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  signal(signal: 'SIGKILL' | 'SIGSTOP' | 'SIGCONT'): void {
    if (signal === 'SIGKILL') this.ready = false;
    this.#child?.kill(signal);
  }

  /**
   * Calls the API, with POST if there is a body. A status that is not in `EXPECTED_STATUSES` is recorded as an
   * unexpected error.
   */
  async call<Body>(path: string, body?: string, headers: Record<string, string> = {}): Promise<Answer<Body>> {
    // The port of a process that has ended may be another program's by now.
    if (!this.ready) return { status: 0 };
    try {
      const reply = await request(this.#url + path, {
        method: body === undefined ? 'GET' : 'POST',
        headers: { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json', ...headers },
        body,
        signal: this.#run.signal,
      });
      const text = await reply.body.text();
      const status = reply.statusCode;
      if (!EXPECTED_STATUSES.includes(status)) noteSurprise(this.#run, `${path} answered ${status}: ${text}`, status);
      return { status, body: JSON.parse(text) };
    } catch {
      return { status: 0 };
    }
  }

  async #supervise(): Promise<void> {
    while (!this.#run.signal.aborted) {
      this.#starts++;
      const flags = this.role === 'worker' ? ['--no-http'] : ['--no-workers', '--host=127.0.0.1', '--port=0'];
      const env = { REPRISE_DATABASE: this.#database, REPRISE_ADMIN_TOKEN: ADMIN_TOKEN, CHAOS_PROCESS: this.name };
      const child = spawn(process.execPath, [CLI, 'serve', ...flags], { cwd: this.#run.folder, env });
      this.#child = child;
      let said = '';
      child.stderr.on('data', (text) => {
        said = String(text);
        appendFileSync(join(this.#run.folder, `${this.slot}.log`), text);
      });
      child.stdout.once('data', (welcome) => {
        this.#url = /listening on (\S+)/.exec(String(welcome))?.[1] ?? '';
        this.ready = true;
      });
      const [code, signal] = await once(child, 'close');
      // A start may fail while the database is down. But after a process has started, no fault may make it exit by
      // itself.
      if (this.ready) noteSurprise(this.#run, `${this.name} ended by itself (${signal ?? code}): ${said}`);
      this.ready = false;
      await pause(this.#run, signal ? RESTART_MS : AFTER_FAILED_START_MS);
    }
  }
}
