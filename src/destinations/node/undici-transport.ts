import type { Dispatcher, Pool } from 'undici';
import { LIMITS } from '../../core/limits.ts';
import type { HttpReply, Transport } from '../transport.ts';

/** Enough for the part that is kept, and for a secret that straddles its end to be recognised. */
const KEPT_BYTES = 8 * LIMITS.responseLength;

/** Past this, dropping the connection is cheaper than reading on. */
const READ_BYTES = 128 * 1024;

/** The status is the answer. A body that takes longer than this to follow must not turn it into a timeout. */
const BODY_MS = 1000;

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
    post(headers, body, signal) {
      const request = { path, method: 'POST', headers, body };
      return pool ? post(pool, request, signal) : opening.then((opened) => post(opened, request, signal));
    },
    close: async () => (await opening).destroy(),
  };
}

function post(pool: Pool, request: Dispatcher.DispatchOptions, signal: AbortSignal): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let controller: Dispatcher.DispatchController | undefined;
    let head: Omit<HttpReply, 'body'> | undefined;
    const chunks: Buffer[] = [];
    let bytes = 0;
    let patience: NodeJS.Timeout | undefined;
    // Once the status is in, it is the receiver's answer, whatever becomes of the body.
    const finish = (error?: unknown): void => {
      signal.removeEventListener('abort', abort);
      clearTimeout(patience);
      if (head)
        resolve({
          status: head.status,
          header: head.header,
          body: bytes === 0 ? '' : Buffer.concat(chunks).toString('utf8', 0, KEPT_BYTES),
        });
      else reject(error);
    };
    const abort = (): void => (controller ? controller.abort(signal.reason) : finish(signal.reason));
    signal.addEventListener('abort', abort);
    pool.dispatch(request, {
      onRequestStart(started) {
        controller = started;
        if (signal.aborted) abort();
      },
      onResponseStart(reading, status, headers) {
        if (status < 200) return;
        head = { status, header: (name) => [headers[name]].flat()[0] };
        if (status === 204 || headers['content-length'] === '0') return;
        patience = setTimeout(() => reading.abort(new Error('The reply is too slow')), BODY_MS);
      },
      onResponseData(reading, chunk) {
        if (bytes < KEPT_BYTES) chunks.push(chunk);
        bytes += chunk.length;
        if (bytes > READ_BYTES) reading.abort(new Error('The reply is too long'));
      },
      onResponseEnd: () => finish(),
      onResponseError: (_, error) => finish(error),
    });
  });
}
