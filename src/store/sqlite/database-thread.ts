import { Worker } from 'node:worker_threads';
import { faultOf } from './connection.ts';
import type { SqliteFile } from './open-database.ts';
import type { Message, Reply, Request } from './protocol.ts';
import { findThreadProgram } from './thread-program.ts';

/** Something that answers requests. */
export interface Channel {
  send(request: Request): Promise<Reply>;
  close(): Promise<void>;
}

/**
 * A connection on a thread of its own, started at first use. Syncs, lock waits and slow queries then never block
 * the event loop, and SQLite works while handlers do.
 */
export class DatabaseThread implements Channel {
  readonly #program = findThreadProgram();
  readonly #file: SqliteFile;
  readonly #waiting: ((reply: Reply) => void)[] = [];
  #worker: Worker | null = null;
  #busySince = 0;
  #earlierBusyMs = 0;

  constructor(file: SqliteFile) {
    this.#file = file;
  }

  /** Whether any request is waiting for its reply. */
  get isBusy(): boolean {
    return this.#waiting.length > 0;
  }

  /** The total time for which it has been busy. */
  get busyMs(): number {
    return this.#earlierBusyMs + (this.isBusy ? performance.now() - this.#busySince : 0);
  }

  send(message: Message): Promise<Reply> {
    return new Promise((resolve) => {
      this.#worker ??= this.#start();
      this.#worker.postMessage(message);
      if (this.#waiting.push(resolve) > 1) return;
      this.#worker.ref();
      this.#busySince = performance.now();
    });
  }

  async close(): Promise<void> {
    if (this.#worker) await this.send(null);
  }

  #start(): Worker {
    // Do not pass the process's Node flags, such as a loader or --input-type, to the thread.
    const worker = new Worker(this.#program, {
      workerData: this.#file,
      execArgv: [],
      // Its objects live for one request. By default, the space for new objects would grow to more than 100 MB.
      resourceLimits: { maxYoungGenerationSizeMb: 24 },
    });
    let failure: unknown = new Error('the database thread has stopped');
    worker.on('message', (replies: Reply[]) => {
      for (const reply of replies) this.#waiting.shift()?.(reply);
      if (this.isBusy) return;
      worker.unref();
      this.#earlierBusyMs += performance.now() - this.#busySince;
    });
    worker.on('error', (error) => {
      failure = error;
    });
    worker.on('exit', () => {
      this.#worker = null;
      for (const resolve of this.#waiting.splice(0)) resolve({ fault: { ...faultOf(failure), code: 'SQLITE_IOERR' } });
    });
    return worker;
  }
}
