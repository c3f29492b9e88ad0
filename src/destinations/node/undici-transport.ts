import type { Dispatcher, Pool } from 'undici';
import type { Abortable } from '../../core/abortable.ts';
import { BODY_MS, type HttpReply, KEPT_LENGTH, type Transport } from '../transport.ts';

type Headers = Record<string, string | string[] | undefined>;

/** Past this, dropping the connection is cheaper than reading on. */
const READ_BYTES = 128 * 1024;

/** Posts over a pool of kept-alive connections. */
export function undiciTransport(url: URL): Transport {
  const path = url.pathname + url.search;
  // Loading undici takes longer than all the rest of start-up, so only a process that delivers does it.
  // The attempt's own timeout covers the headers and the body.
  let pool: Pool | undefined;
  const opening = import('undici').then(({ Pool }) => {
    pool = new Pool(url.origin, { headersTimeout: 0, bodyTimeout: 0 });
    return pool;
  });
  return {
    post(headers, body, work) {
      const request = { path, method: 'POST', headers, body };
      return pool ? post(pool, request, work) : opening.then((opened) => post(opened, request, work));
    },
    close: async () => (await opening).destroy(),
  };
}

function post(pool: Pool, request: Dispatcher.DispatchOptions, work: Abortable): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    const exchange = new Exchange(work, resolve, reject);
    if (!exchange.over) pool.dispatch(request, exchange);
  });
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
  #patience: NodeJS.Timeout | undefined;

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
    this.#patience = setTimeout(() => controller.abort(new Error('The reply is too slow')), BODY_MS);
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

  /** Once the status is in, it is the receiver's answer, whatever becomes of the body. */
  #finish(error: unknown): void {
    if (this.over) return;
    this.over = true;
    this.#work.onAbort(null);
    clearTimeout(this.#patience);
    if (this.#bytes > 0) this.body = Buffer.concat(this.#chunks).toString('utf8', 0, KEPT_LENGTH);
    if (this.status === 0) this.#reject(error);
    // undici frees the connection on the next turn of the loop. A job that started sooner would open another.
    else setImmediate(this.#resolve, this);
  }
}
