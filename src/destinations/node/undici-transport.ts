import type { Dispatcher } from 'undici';
import type { TlsOptions } from '../../core/destinations/tls-options.ts';
import type { Abortable } from '../../core/jobs/abortable.ts';
import { PermanentError } from '../../core/jobs/handler-signals.ts';
import { retryableError } from '../faults.ts';
import { explainNetworkError } from '../network-error.ts';
import { BODY_MS, type HttpReply, KEPT_LENGTH, type Transport } from '../transport.ts';
import { ConnectionPool, type ConnectOptions } from './connection-pool.ts';
import { loadUndici } from './load-undici.ts';
import { secureContextOf } from './secure-context.ts';

type Headers = Record<string, string | string[] | undefined>;

/** After this many bytes of a reply, closing the connection is cheaper than reading the rest. */
const READ_BYTES = 128 * 1024;

/** Posts over kept-alive connections, of which it opens no more than it has requests at once. */
export function undiciTransport(url: URL, tls?: TlsOptions): Transport {
  return connectingTransport(url, { secureContext: tls && secureContextOf(tls, url.host) });
}

/** `undiciTransport` with its certificates read already. */
export function connectingTransport(url: URL, options: ConnectOptions): Transport {
  const { origin } = url;
  let pool: ConnectionPool | undefined;
  let opening: Promise<ConnectionPool> | undefined;
  // Loading undici takes longer than all the rest of start-up, so only a process that delivers does it.
  const open = (): Promise<ConnectionPool> => {
    opening ??= loadUndici().then((undici) => {
      pool = new ConnectionPool(undici, url, options);
      return pool;
    });
    return opening;
  };
  return {
    async post(path, headers, body, work) {
      // The attempt's own timeout covers the headers and the body.
      const request = { origin, path, method: 'POST', headers, body, headersTimeout: 0, bodyTimeout: 0 };
      try {
        return await post(pool ?? (await open()), request, work);
      } catch (error) {
        // This is the address guard's refusal.
        if (error instanceof PermanentError) throw error;
        const { code, reason } = explainNetworkError(error, {
          hasTlsOptions: true,
          hidesReceiver: options.guard !== undefined,
          encrypted: url.protocol === 'https:',
        });
        throw retryableError(code, `Could not deliver to the receiver: ${reason}`);
      }
    },
    prepare: () => void open(),
    close: async () => (await opening)?.close(),
  };
}

async function post(pool: ConnectionPool, request: Dispatcher.DispatchOptions, work: Abortable): Promise<HttpReply> {
  const connection = pool.take();
  try {
    const reply = await new Promise<HttpReply>((resolve, reject) => {
      const exchange = new Exchange(work, resolve, reject);
      if (!exchange.over) connection.dispatcher.dispatch(request, exchange);
    });
    pool.giveBack(connection);
    return reply;
  } catch (error) {
    pool.discard(connection);
    throw error;
  }
}

/** One request and its reply. undici calls the methods as it goes. */
class Exchange implements Dispatcher.DispatchHandler, HttpReply {
  status = 0;
  body = '';
  over = false;
  readonly #work: Abortable;
  readonly #resolve: (reply: HttpReply) => void;
  readonly #reject: (error: unknown) => void;
  #controller: Dispatcher.DispatchController | null = null;
  #headers: Headers = {};
  readonly #chunks: Buffer[] = [];
  #bytes = 0;
  #bodyTimer: NodeJS.Timeout | undefined;

  constructor(work: Abortable, resolve: (reply: HttpReply) => void, reject: (error: unknown) => void) {
    this.#work = work;
    this.#resolve = resolve;
    this.#reject = reject;
    work.onAbort((reason) => (this.#controller ? this.#controller.abort(reason as Error) : this.#finish(reason)));
  }

  header(name: string): string | undefined {
    return [this.#headers[name]].flat()[0];
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.over) controller.abort(new Error('The attempt ended while it waited for a connection'));
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, headers: Headers): void {
    if (status < 200) return;
    this.status = status;
    this.#headers = headers;
    if (status === 204 || headers['content-length'] === '0') return;
    this.#bodyTimer = setTimeout(() => controller.abort(new Error('The reply is too slow')), BODY_MS);
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#bytes < KEPT_LENGTH) this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (this.#bytes > READ_BYTES) controller.abort(new Error('The reply is too long'));
  }

  onResponseEnd(): void {
    this.#finish(null);
  }

  onResponseError(_: unknown, error: Error): void {
    this.#finish(error);
  }

  /**
   * Ends the exchange. If a status has arrived, the reply counts as the receiver's answer even if reading its body
   * failed.
   */
  #finish(error: unknown): void {
    if (this.over) return;
    this.over = true;
    this.#work.onAbort(null);
    clearTimeout(this.#bodyTimer);
    if (this.#bytes > 0) this.body = Buffer.concat(this.#chunks).toString('utf8', 0, KEPT_LENGTH);
    if (this.status === 0) this.#reject(error);
    else this.#resolve(this);
  }
}
