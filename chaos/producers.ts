import { crc32 } from 'node:zlib';
import { RawJson, type Reprise, RepriseError } from 'reprise-queue';
import { jobNumber } from './ledgers.ts';
import { Random } from './random.ts';
import { noteSurprise, pause, type Run, until } from './run.ts';
import type { ServeProcess } from './serve-process.ts';
import { QUEUES, writePayload } from './workload.ts';

export const AFTER_ERROR_MS = 100;

/**
 * One way to add payloads: over HTTP or through the library. Returns their ids, or null if the add was not
 * acknowledged.
 */
export type Route = (queue: string, payloads: string[], key: string | undefined) => Promise<string[] | null>;

/** Adds over HTTP. Each request goes to the next server, so a repeated add is handled by a different process. */
export function httpRoute(run: Run, servers: readonly ServeProcess[], first: number): Route {
  let turn = first;
  return async (queue, payloads, key) => {
    const server = servers[turn++ % servers.length] as ServeProcess;
    const { status, body } = await server.call<{ id: string; ids?: string[] }>(
      `/v1/queues/${queue}/jobs`,
      payloads.join('\n'),
      {
        ...(payloads.length > 1 && { 'content-type': 'application/x-ndjson' }),
        ...(key && { 'idempotency-key': key }),
      },
    );
    if (status === 409) noteSurprise(run, `An add was refused: ${JSON.stringify(body)}`);
    return status === 202 && body ? (body.ids ?? [body.id]) : null;
  };
}

export function libraryRoute(run: Run, reprise: Reprise): Route {
  return async (queue, payloads, idempotencyKey) => {
    try {
      const values = payloads.map((text) => new RawJson(text));
      return (await reprise.queue(queue).addMany(values, { idempotencyKey })).map(({ id }) => id);
    } catch (error) {
      const expected = run.signal.aborted || (error instanceof RepriseError && error.code === 'unavailable');
      if (!expected) noteSurprise(run, `addMany threw ${error}`);
      return null;
    }
  };
}

/** Adds jobs until exactly `total` are acknowledged. An add with a key is repeated after an error; others are dropped. */
export class Producers {
  acknowledged = 0;
  /** The ids of the latest acknowledged add, for operators to act on. */
  latest: readonly string[] = [];
  readonly #run: Run;
  readonly #total: number;
  readonly #largestAdd: number;
  #inFlight = 0;
  #adds = 0;

  constructor(run: Run, total: number, largestAdd: number) {
    this.#run = run;
    this.#total = total;
    this.#largestAdd = largestAdd;
  }

  /** Runs one producer. `allowed` gives the number of jobs that may have been added by now. */
  async produce(name: string, route: Route, allowed: () => number): Promise<void> {
    const random = new Random(this.#run.seed, name);
    while (this.acknowledged < this.#total) {
      const wanted = random.chance(0.3) ? 1 : random.between(2, this.#largestAdd);
      const place = (): number => this.acknowledged + this.#inFlight;
      await until(this.#run, () => place() < Math.min(allowed(), this.#total) || this.acknowledged === this.#total);
      const count = Math.min(wanted, this.#total - place());
      if (count > 0) await this.#add(random, route, place(), count);
    }
  }

  async #add(random: Random, route: Route, place: number, count: number): Promise<void> {
    const { ledgers } = this.#run;
    const add = this.#adds++;
    const queue = random.pick(QUEUES);
    const key = random.chance(0.5) ? `add-${add}` : undefined;
    const payloads = Array.from({ length: count }, (_, item) => writePayload(random, queue, add, item, place + item));
    ledgers.sent.append({ add, queue, digests: payloads.map((payload) => crc32(payload)) });
    this.#inFlight += count;
    for (let tries = 1; tries === 1 || key; tries++) {
      const ids = await route(queue, payloads, key);
      if (ids) {
        ledgers.acknowledged.append({ add, ids: ids.map(jobNumber), tries });
        this.acknowledged += count;
        this.latest = ids;
        break;
      }
      await pause(this.#run, AFTER_ERROR_MS);
    }
    this.#inFlight -= count;
  }
}
