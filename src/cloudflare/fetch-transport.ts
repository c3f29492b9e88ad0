import type { TlsOptions } from '../core/destinations/tls-options.ts';
import { readThrown } from '../core/jobs/read-thrown.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { retryableError } from '../destinations/faults.ts';
import { BODY_MS, KEPT_LENGTH, type Transport } from '../destinations/transport.ts';

/** Posts with the runtime's own `fetch`. */
export function fetchTransport(url: URL, tls?: TlsOptions): Transport {
  if (tls) throw new RepriseError('invalid_input', "A webhook's tls options need Node.");
  return {
    async post(path, headers, body, work) {
      const controller = new AbortController();
      work.onAbort((reason) => controller.abort(reason));
      try {
        const request = { method: 'POST', headers, body, signal: controller.signal, redirect: 'manual' } as const;
        const response = await fetch(url.origin + path, request).catch(throwNetworkError);
        const header = (name: string): string | undefined => response.headers.get(name) ?? undefined;
        return { status: response.status, header, body: await readStart(response) };
      } finally {
        work.onAbort(null);
      }
    },
    close: async () => {},
  };
}

/** In a Cloudflare Worker, network errors have no error code. This adds one, because the circuit breaker needs it. */
function throwNetworkError(error: unknown): never {
  throw retryableError('ENETWORK', `The receiver did not answer: ${readThrown(error).message}`);
}

async function readStart({ body }: Response): Promise<string> {
  if (!body) return '';
  const reader = body.getReader();
  const stop = (): void => void reader.cancel().catch(() => {});
  const timeout = setTimeout(stop, BODY_MS);
  const decoder = new TextDecoder();
  let text = '';
  while (text.length < KEPT_LENGTH) {
    const chunk = await reader.read().catch(() => null);
    if (!chunk?.value) break;
    text += decoder.decode(chunk.value, { stream: true });
  }
  clearTimeout(timeout);
  stop();
  return text.slice(0, KEPT_LENGTH);
}
