import { z } from 'zod';
import { type Received, startReceiver } from '../receiver.ts';

/** A reply. A body that is not text is sent as JSON. */
export interface Reply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export interface Call extends Received {
  url: URL;
  /** Undefined unless the body is JSON, and says so. */
  json: unknown;
}

/** A reply in place of the usual one: `drop` closes the connection, and `hang` never answers. */
export type Override = Reply | 'drop' | 'hang' | undefined;

export const sha256Hex = z.string().regex(/^[\da-f]{64}$/);

/** A vendor on loopback, until the test ends. Set `override` to answer some calls otherwise. */
export async function startStandIn(answer: (call: Call) => Reply) {
  const calls: Call[] = [];
  const { url } = await startReceiver((response, request) => {
    const call = { ...request, url: new URL(request.path, url), json: jsonOf(request) };
    calls.push(call);
    const reply = standIn.override(call) ?? answer(call);
    if (reply === 'hang') return;
    if (reply === 'drop') return response.destroy();
    const { status, body = '', headers } = reply;
    return response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  const standIn = {
    url,
    calls,
    override: (_call: Call): Override => undefined,
    /** The calls whose path ends like this. */
    callsTo: (ending: string) => calls.filter((call) => call.url.pathname.endsWith(ending)),
  };
  return standIn;
}

function jsonOf({ headers, body }: Received): unknown {
  try {
    return headers['content-type']?.startsWith('application/json') ? JSON.parse(body.toString()) : undefined;
  } catch {
    return undefined;
  }
}
