import { LIMITS } from '../core/limits.ts';
import { readThrown } from '../core/read-thrown.ts';
import type { Transport } from '../destinations/transport.ts';

/** Enough for the part that is kept, and for a secret that straddles its end to be recognised. */
const KEPT_LENGTH = 8 * LIMITS.responseLength;

/** The status is the answer. A body that takes longer than this to follow must not turn it into a timeout. */
const BODY_MS = 1000;

/** Posts with the runtime's own `fetch`. */
export function fetchTransport(url: URL): Transport {
  // Without the credentials, which are in a header already.
  const target = url.origin + url.pathname + url.search;
  return {
    async post(headers, body, work) {
      const controller = new AbortController();
      work.onAbort((reason) => controller.abort(reason));
      try {
        const request = { method: 'POST', headers, body, signal: controller.signal, redirect: 'manual' } as const;
        const response = await fetch(target, request).catch(throwNetworkError);
        const header = (name: string): string | undefined => response.headers.get(name) ?? undefined;
        return { status: response.status, header, body: await readStart(response) };
      } finally {
        work.onAbort(null);
      }
    },
    close: async () => {},
  };
}

/** A Worker's network errors have no code, and the breaker needs one. */
function throwNetworkError(error: unknown): never {
  throw Object.assign(new Error(`The receiver did not answer: ${readThrown(error).message}`), {
    code: 'ENETWORK',
    stack: undefined,
  });
}

async function readStart({ body }: Response): Promise<string> {
  if (!body) return '';
  const reader = body.getReader();
  const stop = (): void => void reader.cancel().catch(() => {});
  const patience = setTimeout(stop, BODY_MS);
  const decoder = new TextDecoder();
  let text = '';
  while (text.length < KEPT_LENGTH) {
    const chunk = await reader.read().catch(() => null);
    if (!chunk?.value) break;
    text += decoder.decode(chunk.value, { stream: true });
  }
  clearTimeout(patience);
  stop();
  return text.slice(0, KEPT_LENGTH);
}
