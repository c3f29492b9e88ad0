import { explainNetworkError } from '../../destinations/network-error.ts';
import type { Wire } from '../../http/wire.ts';
import { Failure, interruption, misuse } from '../failure.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { retryWhenBusy } from './retry-when-busy.ts';

/** A way to call the HTTP API: on a remote server, or in this process on a database. */
export interface Endpoint {
  /** The name to show in messages. It contains no secret. */
  readonly name: string;
  fetch(path: string, init: RequestInit & { headers: Record<string, string> }): Promise<Response>;
  close(): Promise<void>;
}

/** A request's parts. Parameters that are undefined are left out, and a list repeats its parameter. */
interface RequestParts {
  readonly query?: object;
  readonly body?: string | Uint8Array<ArrayBuffer>;
  readonly headers?: Record<string, string>;
}

type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';

/** A template tag for URL paths. It encodes each inserted name as exactly one path segment. */
export function path(fixed: TemplateStringsArray, ...names: string[]): string {
  const unusable = names.find((name) => /^\.{0,2}$/.test(name));
  if (unusable !== undefined) throw misuse(`"${unusable}" is not a name or an id.`);
  return String.raw(fixed, ...names.map(encodeURIComponent));
}

/** Calls the HTTP API, and throws a `Failure` for each error reply. */
export class Client {
  /** The name of the server or database, to show in messages. */
  readonly name: string;
  /** Aborts at Ctrl-C. */
  readonly signal: AbortSignal;
  readonly #endpoint: Endpoint;

  constructor(endpoint: Endpoint, signal: AbortSignal) {
    this.name = endpoint.name;
    this.signal = signal;
    this.#endpoint = endpoint;
  }

  get<Reply>(route: string, query?: object): Promise<Wire<Reply>> {
    return this.call<Reply>('GET', route, { query });
  }

  post<Reply>(route: string, body?: object): Promise<Wire<Reply>> {
    return this.call<Reply>('POST', route, { body: JSON.stringify(body) });
  }

  async call<Reply>(method: Method, route: string, parts?: RequestParts): Promise<Wire<Reply>> {
    return JSON.parse(await this.text(method, route, parts));
  }

  /** Returns a reply's JSON text unparsed, so that a payload in it keeps its exact bytes. */
  async text(method: Method, route: string, parts?: RequestParts): Promise<string> {
    const response = await retryWhenBusy(() => this.open(method, route, parts), this.signal);
    if (!isJsonReply(response)) throw await this.unexpectedReply(response);
    return response.text().catch((error) => this.#unanswered(error));
  }

  /** A successful reply whose body has not been read. */
  async open(method: Method, route: string, { query = {}, body, headers }: RequestParts = {}): Promise<Response> {
    if (this.signal.aborted) throw interruption();
    const search = new URLSearchParams(
      Object.entries(query).flatMap(([name, value]) =>
        [value ?? []].flat().map((item): [string, string] => [name, item]),
      ),
    );
    const response = await this.#endpoint
      .fetch(search.size > 0 ? `${route}?${search}` : route, {
        method,
        body,
        headers: { ...(body !== undefined && { 'content-type': 'application/json' }), ...headers },
        // Ctrl-C aborts only reads. A write is allowed to finish, so that the command can report its outcome.
        signal: method === 'GET' ? this.signal : undefined,
      })
      .catch((error) => this.#unanswered(error));
    if (response.ok) return response;
    const { error, ...details } = Object(isJsonReply(response) && (await response.json().catch(() => null)));
    if (typeof error?.message !== 'string') throw await this.unexpectedReply(response);
    const message =
      response.status === 401
        ? `${this.name} did not accept the token in REPRISE_TOKEN. An admin makes one with "reprise tokens create".`
        : safeLine(error.message);
    throw new Failure(String(error.code), message, details);
  }

  /** The failure for a reply that did not come from Reprise, such as a proxy's error page. */
  async unexpectedReply(response: Response): Promise<Failure> {
    await response.body?.cancel().catch(() => {});
    const location = response.headers.get('location');
    const advice = location
      ? `It redirects to ${safeLine(location)}, and the token is not sent on.`
      : 'Check the URL, and any proxy in between.';
    return new Failure('bad_answer', `${this.name} answered ${response.status}, but not as Reprise does. ${advice}`);
  }

  #unanswered(error: Error): never {
    if (error.name === 'AbortError') throw interruption();
    const { code, reason: words, unsent } = explainNetworkError(error);
    const reason = safeLine(words).trim();
    const question = code === 'ECONNREFUSED' ? ' Is the server up?' : '';
    if (unsent) throw new Failure('unreachable', `Cannot reach ${this.name}: ${reason}.${question}`);
    throw new Failure('no_answer', `No answer came from ${this.name}: ${reason}.`);
  }
}

function isJsonReply(response: Response): boolean {
  return response.headers.get('content-type')?.startsWith('application/json') ?? false;
}
