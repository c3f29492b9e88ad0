import { PIPELINE, writeEvent } from './events.ts';
import { AFTER_ERROR_MS } from './producers.ts';
import { Random } from './random.ts';
import { pause, type Run, until } from './run.ts';
import type { ServeProcess } from './serve-process.ts';

const LARGEST_CALL = 20;
const HEADERS = { authorization: `Basic ${btoa(`${PIPELINE.options.writeKey}:`)}` };

/** Sends events to the pipeline. Most calls are repeated after an error, and the others are given up. */
export class Senders {
  readonly #run: Run;
  readonly #servers: readonly ServeProcess[];
  #events = 0;
  #calls = 0;

  constructor(run: Run, servers: readonly ServeProcess[]) {
    this.#run = run;
    this.#servers = servers;
  }

  /** Runs one sender. `allowed` gives the number of events that may have been sent by now. */
  async send(name: string, allowed: () => number, goOn: () => boolean): Promise<void> {
    const random = new Random(this.#run.seed, name);
    for (;;) {
      await until(this.#run, () => this.#events < allowed() || !goOn());
      if (this.#events < allowed()) await this.#call(random, random.between(1, LARGEST_CALL));
      else if (!goOn()) return;
    }
  }

  async #call(random: Random, count: number): Promise<void> {
    const { ledgers } = this.#run;
    const call = this.#calls++;
    this.#events += count;
    const events = Array.from({ length: count }, (_, item) => writeEvent(random, call, item));
    ledgers.eventCalls.append({ call, events: events.map(({ expected }) => expected) });
    const body = `{"batch":[${events.map(({ text }) => text).join(',')}]}`;
    const persists = random.chance(0.7);
    // Sometimes send the same call twice at once, like a client that retries before its first request has finished.
    const atOnce = random.chance(0.2) ? 2 : 1;
    let tries = 0;
    const post = async (): Promise<boolean> => {
      const server = this.#servers[(call + tries++) % this.#servers.length] as ServeProcess;
      return (await server.call('/v1/batch', body, HEADERS)).status === 200;
    };
    while (!(await Promise.all(Array.from({ length: atOnce }, post))).includes(true)) {
      await pause(this.#run, AFTER_ERROR_MS);
      if (!persists) return;
    }
    ledgers.receipts.append({ call, tries });
  }
}
