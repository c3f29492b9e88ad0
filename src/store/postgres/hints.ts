import pg from 'pg';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { checkServer } from './check-server.ts';

const PING_MS = 10_000;
const PING_TIMEOUT_MS = 5000;
const LONGEST_BACKOFF_MS = 10_000;
const BEHIND_POOLER_MS = 600_000;

/**
 * Listens for hints, which are PostgreSQL notifications that a queue has work. Errors are not reported, because polling
 * finds the work anyway.
 */
export class HintListener {
  readonly #config: pg.ClientConfig;
  readonly #channel: string;
  readonly #onHint: (payload: string) => void;
  readonly #periodicTask = new PeriodicTask(
    () => this.#round(),
    () => {},
  );
  #client: pg.Client | null = null;
  #failures = 0;
  listening = false;

  constructor(config: pg.ClientConfig, channel: string, onHint: (payload: string) => void) {
    this.#config = config;
    this.#channel = channel;
    this.#onHint = onHint;
    this.#periodicTask.start();
  }

  async close(): Promise<void> {
    const stopped = this.#periodicTask.stop();
    this.#drop();
    await stopped;
  }

  /** Closes the connection until the next ping, so that the server has room for one that does work. */
  giveUpConnection(): void {
    if (this.listening) this.#drop();
  }

  /**
   * Runs LISTEN, and returns the delay before the next run. Repeating it also detects a connection that has stopped
   * answering.
   */
  async #round(): Promise<number> {
    try {
      const client = this.#client ?? (await this.#connect());
      if (!client) return BEHIND_POOLER_MS;
      await client.query(`listen "${this.#channel}"`);
      this.listening = true;
      this.#failures = 0;
      return PING_MS;
    } catch {
      this.#drop();
      return Math.min(100 * 2 ** this.#failures++, LONGEST_BACKOFF_MS);
    }
  }

  /**
   * Connects, or returns null behind a pooler. There, LISTEN would stay active on a server connection that other
   * clients use next.
   */
  async #connect(): Promise<pg.Client | null> {
    const client = new pg.Client({ ...this.#config, query_timeout: PING_TIMEOUT_MS });
    this.#client = client;
    client.on('notification', ({ payload }) => this.#onHint(payload ?? ''));
    client.on('error', () => this.#client === client && this.#periodicTask.runWithin(0));
    await client.connect();
    if (!(await checkServer(client)).isDirect) this.#drop();
    return this.#client;
  }

  #drop(): void {
    // Destroy the socket, because `end()` would wait for a server that may not answer.
    this.#client?.connection.stream.destroy();
    this.#client = null;
    this.listening = false;
  }
}

/** The shortest time between two batches of hints. It keeps their cost low for a process that adds many jobs. */
const HINT_GAP_MS = 10;

/**
 * Sends hints in transactions of their own. A NOTIFY inside a write would make that write wait for a global lock when
 * it commits.
 */
export class HintSender {
  readonly #send: (payloads: string[]) => Promise<unknown>;
  readonly #waiting = new Set<string>();
  #sending: Promise<void> | null = null;

  constructor(send: (payloads: string[]) => Promise<unknown>) {
    this.#send = send;
  }

  add(payload: string): void {
    this.#waiting.add(payload);
    this.#sending ??= this.#flush();
  }

  async close(): Promise<void> {
    await this.#sending;
  }

  async #flush(): Promise<void> {
    while (this.#waiting.size > 0) {
      const payloads = [...this.#waiting];
      this.#waiting.clear();
      await this.#send(payloads).catch(() => this.#waiting.clear());
      await new Promise((resolve) => setTimeout(resolve, HINT_GAP_MS));
    }
    this.#sending = null;
  }
}
