import { setTimeout as sleep } from 'node:timers/promises';
import type { PulledJob, Renewed, Settled } from '../../../core/pull/pull-replies.ts';
import { jsonSourceAt } from '../../../core/text/json-source.ts';
import { splitList } from '../../../core/text/split-json.ts';
import type { Wire } from '../../../http/wire.ts';
import { Client, type Endpoint, path } from '../../client/client.ts';
import { toFailure } from '../../failure.ts';
import { note } from '../../terminal/output.ts';

const WAIT = '20s';
const NO_ANSWER_MS = 45_000;
const RETRY_MS = 500;

/** The errors that trying again cannot fix. */
const LASTING = ['unauthorized', 'forbidden', 'not_found', 'invalid_input'];

/** A claimed job, with the exact bytes of its payload or body. */
export type Claimed = Wire<PulledJob> & { readonly input: string | Uint8Array };

/** How an attempt ended, as `settle` takes it. */
export interface Outcome {
  readonly result?: unknown;
  readonly error?: { readonly message: string; readonly code: string; readonly permanent: boolean };
  readonly snooze?: string;
  readonly logs?: readonly string[];
}

/** The three calls of a pull worker. Each tries again while the server is away, and rejects when its `signal` aborts. */
export class PullClient {
  readonly #endpoint: Endpoint;
  readonly #route: string;
  #isAway = false;

  constructor(endpoint: Endpoint, queue: string) {
    this.#endpoint = endpoint;
    this.#route = path`/v1/queues/${queue}`;
  }

  /** Waits for up to `max` jobs. */
  async claim(max: number, signal: AbortSignal): Promise<Claimed[]> {
    const text = await this.#call('claim', { max, wait: WAIT }, signal);
    return (splitList(jsonSourceAt(text, ['jobs']) ?? '', max) ?? []).map((source) => {
      const { body_base64: body, ...job } = JSON.parse(source);
      const bytes = body === undefined ? undefined : Buffer.from(body, 'base64');
      return { ...job, input: bytes ?? (jsonSourceAt(source, ['payload']) as string) };
    });
  }

  async renew({ receipt }: Claimed, signal: AbortSignal): Promise<Wire<Renewed>> {
    return JSON.parse(await this.#call('renew', { receipts: [receipt] }, signal)).results[0];
  }

  async settle({ receipt }: Claimed, outcome: Outcome, signal: AbortSignal): Promise<Wire<Settled>> {
    return JSON.parse(await this.#call('settle', { outcomes: [{ receipt, ...outcome }] }, signal)).results[0];
  }

  async #call(verb: string, body: object, signal: AbortSignal): Promise<string> {
    for (;;) {
      signal.throwIfAborted();
      try {
        const text = await this.#callOnce(verb, body, signal);
        if (this.#isAway) note(`${this.#endpoint.name} answers again.`);
        this.#isAway = false;
        return text;
      } catch (error) {
        signal.throwIfAborted();
        const { code, message } = toFailure(error);
        if (LASTING.includes(code)) throw error;
        if (!this.#isAway) note(`reprise: ${message} Trying again until it answers.`);
        this.#isAway = true;
        await sleep(RETRY_MS * (0.5 + Math.random()), null, { signal });
      }
    }
  }

  async #callOnce(verb: string, body: object, signal: AbortSignal): Promise<string> {
    // `AbortSignal.any` would keep a little memory for each call, for as long as `signal` lives.
    const request = new AbortController();
    const abort = (): void => request.abort();
    const timer = setTimeout(() => request.abort(new Error('the request timed out')), NO_ANSWER_MS);
    signal.addEventListener('abort', abort);
    const fetch: Endpoint['fetch'] = (route, init) => this.#endpoint.fetch(route, { ...init, signal: request.signal });
    try {
      const client = new Client({ ...this.#endpoint, fetch }, signal);
      return await client.text('POST', `${this.#route}/${verb}`, { body: JSON.stringify(body) });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }
}
