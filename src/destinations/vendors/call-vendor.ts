import { Redactor } from '../../core/access/redactor.ts';
import { holdError, retryableError } from '../faults.ts';
import { explainNetworkError } from '../network-error.ts';
import type { Fetch } from '../platform.ts';
import { readRetryAfter } from '../retry-after.ts';

export interface VendorRequest {
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Posted as a form or as JSON. Without one, the request is a GET. */
  readonly body?: URLSearchParams | object;
  /** The secrets in the request. They are masked if the reply or an error repeats them. */
  readonly secrets: readonly string[];
}

export interface VendorReply {
  readonly status: number;
  readonly ok: boolean;
  /** Undefined unless the body is JSON. */
  readonly json: unknown;
  /** The start of the body. It is short, because every job of the request keeps a copy. */
  readonly excerpt: string;
  readonly retryAfterMs: number | null;
}

const EXCERPT_LENGTH = 500;

/** Makes one request. Neither its reply nor its error holds any of the request's secrets. */
export async function callVendor(
  vendor: string,
  { url, headers, body, secrets }: VendorRequest,
  signal: AbortSignal,
  now: () => number,
  send: Fetch = fetch,
): Promise<VendorReply> {
  const redactor = new Redactor();
  redactor.add(secrets);
  const isJson = body !== undefined && !(body instanceof URLSearchParams);
  const init: RequestInit = {
    method: body ? 'POST' : 'GET',
    headers: { ...headers, ...(isJson && { 'content-type': 'application/json' }) },
    body: isJson ? JSON.stringify(body) : (body as URLSearchParams | undefined),
    redirect: 'manual',
    signal,
  };
  try {
    const response = await send(url, init);
    const text = await response.text();
    const json = parseMasked(text, redactor);
    return {
      status: response.status,
      ok: response.ok,
      json,
      excerpt: redactor.clean(json === undefined ? text : JSON.stringify(json), EXCERPT_LENGTH),
      retryAfterMs: readRetryAfter(response.headers.get('retry-after') ?? undefined, now()),
    };
  } catch (error) {
    const { code, reason } = explainNetworkError(error);
    throw retryableError(code, `${vendor} did not answer: ${redactor.redact(reason)}`);
  }
}

/** The failure for a reply that the vendor's own error codes do not explain. `said` is its message, if it has one. */
export function faultOfStatus(vendor: string, { status, ok, retryAfterMs }: VendorReply, said?: string): Error {
  const message = `${vendor} answered HTTP ${status}${said ? `: ${said}` : ''}`;
  if (ok) return retryableError('UNEXPECTED_REPLY', `${message}, but not with the reply that its API documents`);
  if (status < 400) return holdError(status, `${message}, a redirect, which is not followed`);
  return [401, 403, 404, 405].includes(status)
    ? holdError(status, message)
    : retryableError(status, message, retryAfterMs);
}

/**
 * Parses JSON and masks secrets in each parsed string. Masking the raw text could miss a secret that is written with
 * escapes.
 */
function parseMasked(text: string, redactor: Redactor): unknown {
  try {
    return JSON.parse(text, (_key, value: unknown) =>
      typeof value === 'string' ? redactor.maskSecrets(value) : value,
    );
  } catch {
    return undefined;
  }
}
