import type { z } from 'zod';
import type { errorSchema } from '../../../src/http/respond.ts';
import { queryString } from '../routing/location.ts';
import { describeIssues } from './describe-issues.ts';
import type { EndpointName, Input, Reply } from './endpoints.ts';

type Refusal = z.output<typeof errorSchema>;

/** A refusal from the API, or a failure to reach it, which has status 0. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  readonly details: Omit<Refusal, 'error'>;

  constructor(status: number, { error, ...details }: Refusal) {
    super(details.issues ? describeIssues(details.issues) : error.message);
    this.status = status;
    this.code = error.code;
    this.details = details;
  }
}

/** Whether the API refused with this code. */
export function isRefusal(error: unknown, code: string): error is ApiError {
  return error instanceof ApiError && error.code === code;
}

export interface Call<Name extends EndpointName> {
  /** The value that replaces `{id}` in the path. */
  id?: string;
  input?: Input<Name>;
  /** A body to send as it is, in place of `input`. */
  bodyText?: string;
  signal?: AbortSignal;
}

/** An endpoint's URL. It is relative to the page, so that it works under any mount path. */
export function urlOf<Name extends EndpointName>(name: Name, { id = '', input }: Call<Name> = {}): string {
  const [method, path = ''] = name.split(' ');
  return `v1${path.replace('{id}', encodeURIComponent(id))}${method === 'GET' ? queryString(input) : ''}`;
}

/** Calls an endpoint and returns its reply as text. Parsing the reply could change a payload's bytes. */
export async function callForText<Name extends EndpointName>(name: Name, given: Call<Name> = {}): Promise<string> {
  const [method] = name.split(' ');
  const body = method === 'GET' ? undefined : (given.bodyText ?? JSON.stringify(given.input));
  // The content type is sent even without a body. Behind a proxy that drops the port, the server uses it to check that
  // a write does not come from another site.
  const headers: HeadersInit = method === 'GET' ? {} : { 'content-type': 'application/json' };
  let response: Response;
  let text: string;
  try {
    response = await fetch(urlOf(name, given), { method, headers, body, signal: given.signal });
    text = await response.text();
  } catch (error) {
    if (given.signal?.aborted) throw error;
    throw new ApiError(0, { error: { code: 'unreachable', message: 'The server cannot be reached.' } });
  }
  if (response.ok && response.headers.get('content-type')?.includes('json')) return text;
  throw new ApiError(response.status, readRefusal(text, response.status));
}

/** Calls an endpoint. It throws an `ApiError` unless the call succeeds. */
export async function call<Name extends EndpointName>(name: Name, given?: Call<Name>): Promise<Reply<Name>> {
  return JSON.parse(await callForText(name, given));
}

function readRefusal(text: string, status: number): Refusal {
  try {
    const refusal: Refusal = JSON.parse(text);
    if (typeof refusal.error.message === 'string') return refusal;
  } catch {
    // A proxy or the host app has answered, in a format of its own.
  }
  return { error: { code: 'unexpected_reply', message: `The server gave an unexpected reply (HTTP ${status}).` } };
}
