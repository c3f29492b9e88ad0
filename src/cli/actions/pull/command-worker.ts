import { setMaxListeners } from 'node:events';
import { sortSecrets } from '../../../core/access/credentials.ts';
import { type Mask, Redactor } from '../../../core/access/redactor.ts';
import { isJson } from '../../../core/text/is-json.ts';
import { readExit, variablesOfJob } from '../../../destinations/command.ts';
import { runCommand } from '../../../destinations/node/run-command.ts';
import { toFailure } from '../../failure.ts';
import { KeptLease } from './kept-lease.ts';
import type { Claimed, Outcome, PullClient } from './pull-client.ts';

/** How long an outcome is still sent after its lease has ended here. An earlier try may have been recorded. */
const LAST_TRY_MS = 2000;

const GIVE_BACK: Outcome = { snooze: '0s' };

export interface WorkSettings {
  readonly queue: string;
  readonly argv: readonly string[];
  readonly concurrency: number;
  readonly permanentExitCodes: readonly number[];
  readonly graceMs: number;
}

/** What became of one attempt. */
export interface Ended {
  readonly id: string;
  readonly attempt: number;
  readonly outcome: 'succeeded' | 'failed' | 'given_back' | 'discarded' | 'lapsed';
  readonly error?: string | undefined;
}

/** Claims the jobs of a pull queue, and runs a command on each. */
export class CommandWorker {
  readonly #client: PullClient;
  readonly #settings: WorkSettings;
  readonly #onEnded: (ended: Ended) => void;
  readonly #env: Record<string, string>;
  readonly #mask: Mask;
  readonly #stopping = new AbortController();
  readonly #interrupting = new AbortController();
  readonly #running = new Set<Promise<void>>();
  #failure: unknown;

  constructor(client: PullClient, settings: WorkSettings, onEnded: (ended: Ended) => void) {
    this.#client = client;
    this.#settings = settings;
    this.#onEnded = onEnded;
    const { REPRISE_TOKEN: _, ...env } = process.env as Record<string, string>;
    this.#env = env;
    // PWD and OLDPWD are folders, though their names look like a password's.
    const named = Object.entries(process.env as Record<string, string>).filter(([name]) => !/^(OLD)?PWD$/.test(name));
    this.#mask = new Redactor().forReceiver(sortSecrets(named).credentials, []);
    setMaxListeners(0, this.#interrupting.signal);
  }

  /** Works until it is stopped. It rejects, once its commands have ended, if it cannot go on. */
  async run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const free = this.#settings.concurrency - this.#running.size;
      if (free === 0) await Promise.race(this.#running);
      else for (const job of await this.#claim(free)) this.#start(job);
    }
    await Promise.all(this.#running);
    if (this.#failure) throw this.#failure;
  }

  /** Stops claiming, and gives the running commands their grace. */
  stop(): void {
    this.#stopping.abort();
    setTimeout(() => this.interrupt(), this.#settings.graceMs).unref();
  }

  /** Ends the running commands, and gives their jobs back. */
  interrupt(): void {
    this.#interrupting.abort();
  }

  #fail(error: unknown): void {
    this.#failure ??= error;
    this.stop();
  }

  async #claim(max: number): Promise<Claimed[]> {
    const { signal } = this.#stopping;
    try {
      return await this.#client.claim(max, signal);
    } catch (error) {
      if (!signal.aborted) this.#fail(error);
      return [];
    }
  }

  #start(job: Claimed): void {
    const running: Promise<void> = this.#attempt(job)
      .catch((error) => this.#fail(error))
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  async #attempt(job: Claimed): Promise<void> {
    const [command, settling] = [new AbortController(), new AbortController()];
    let lastTry: NodeJS.Timeout | undefined;
    const end = (): void => {
      command.abort();
      lastTry ??= setTimeout(() => settling.abort(), LAST_TRY_MS);
    };
    const lease = new KeptLease(this.#client, job, end);
    const { signal: interrupting } = this.#interrupting;
    interrupting.addEventListener('abort', end);
    try {
      const outcome = await this.#execute(job, command.signal);
      const isAbandoned = lease.ending === 'lapsed' && outcome === GIVE_BACK;
      const isRecorded = !isAbandoned && (await this.#settle(job, outcome, settling.signal));
      const ending = isRecorded ? endingOf(outcome, lease.ending === 'discarded') : 'lapsed';
      this.#onEnded({ id: job.id, attempt: job.attempt, outcome: ending, error: outcome.error?.message });
    } finally {
      lease.release();
      clearTimeout(lastTry);
      interrupting.removeEventListener('abort', end);
    }
  }

  async #settle(job: Claimed, outcome: Outcome, signal: AbortSignal): Promise<boolean> {
    try {
      return (await this.#client.settle(job, outcome, signal)).ok;
    } catch (error) {
      if (signal.aborted) return false;
      throw error;
    }
  }

  async #execute(job: Claimed, signal: AbortSignal): Promise<Outcome> {
    const { queue, argv, permanentExitCodes } = this.#settings;
    const about = variablesOfJob({ id: job.id, queue, attempt: job.attempt, deliveryId: job.delivery_id });
    const env = { ...this.#env, ...about };
    try {
      const exit = await runCommand({ argv, cwd: undefined, env, input: job.input, signal });
      // A command that catches SIGTERM and exits with 0 has not done its work.
      if (signal.aborted) return GIVE_BACK;
      const { stdout, stderr, failure } = readExit(exit, this.#mask, permanentExitCodes);
      const logs = [...stdout, ...stderr.map((line) => `[stderr] ${line}`)];
      if (failure) return { error: failure, logs };
      const output = this.#mask(exit.stdout);
      return { result: isJson(output) ? JSON.parse(output) : undefined, logs };
    } catch (error) {
      // A command that cannot start would fail every job of the queue, though none of them is at fault.
      if (!signal.aborted) this.#fail(toFailure(error));
      return GIVE_BACK;
    }
  }
}

function endingOf({ error, snooze }: Outcome, isDiscarded: boolean): Ended['outcome'] {
  if (snooze) return isDiscarded ? 'discarded' : 'given_back';
  return error ? 'failed' : 'succeeded';
}
