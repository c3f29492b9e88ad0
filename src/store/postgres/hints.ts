import pg from 'pg';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { checkServer } from './check-server.ts';

const PING_MS = 10_000;
const PING_TIMEOUT_MS = 5000;
const LONGEST_BACKOFF_MS = 10_000;
const BEHIND_POOLER_MS = 600_000;

/** Listens for hints that a queue has work. Polling finds that work anyway, so no fault here is worth reporting. */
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

  /** Listening again doubles as the ping that finds a connection gone silent. */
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

  /** Null behind a pooler, where LISTEN would stay on a connection that goes on to serve other clients. */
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
    // A polite goodbye would wait for an answer.
    this.#client?.connection.stream.destroy();
    this.#client = null;
    this.listening = false;
  }
}

/** The least time between two rounds of hints, so that a busy producer pays next to nothing for them. */
const HINT_GAP_MS = 10;

/** Sends hints apart from the writes they tell of: a NOTIFY makes its transaction queue for a lock at commit. */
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
