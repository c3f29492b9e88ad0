import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { RepriseError } from '../core/reprise-error.ts';
import type { Api } from './create-api.ts';
import { apiOf, type HttpHandler } from './create-handler.ts';
import { NODE_RESPONSE, type NodeRequest } from './hang-up.ts';
import { IncomingChunks } from './incoming-chunks.ts';
import type { Chunks } from './read-chunks.ts';

/** How long a client may go on sending a body that has been refused. */
const LINGER_MS = 30_000;

/** What node:http and Express call for each request. */
export type NodeListener<Incoming = IncomingMessage> = (incoming: Incoming, outgoing: ServerResponse) => Promise<void>;

/** What Express adds to a request. */
interface Routed {
  readonly originalUrl?: string;
  readonly baseUrl?: string;
}

/** Adapts a handler to node:http or Express. In Express, mount it before any body parser. */
export function toNodeListener<Incoming extends IncomingMessage = IncomingMessage>(
  handler: HttpHandler<Incoming>,
): NodeListener<Incoming> {
  return nodeListener(apiOf(handler), { ownsProcess: false });
}

/**
 * With `ownsProcess`, the global `Request` and `Response` are replaced by faster versions. That is safe only when no
 * user's app shares the process.
 */
export function nodeListener(api: Api, { ownsProcess }: { ownsProcess: boolean }): NodeListener {
  const listener = getRequestListener(
    async (request, bindings) => {
      const { incoming, outgoing } = bindings as HttpBindings;
      (request as NodeRequest)[NODE_RESPONSE] = outgoing;
      const response = await api(request, chunksOf(incoming), {
        path: (incoming as Routed).baseUrl,
        context: incoming,
      });
      if (response.status >= 400 && !incoming.complete) discardRest(incoming, outgoing);
      return response;
    },
    { autoCleanupIncoming: false, overrideGlobalObjects: ownsProcess },
  );
  return (incoming, outgoing) => {
    const { originalUrl, baseUrl } = incoming as Routed;
    // Express takes the mount path off the URL.
    if (baseUrl) incoming.url = originalUrl;
    return listener(incoming, outgoing);
  };
}

/**
 * The body's bytes. If a body parser has already read them, reading throws an error: the body would otherwise look
 * empty, and the parsed value no longer has the payload's exact bytes.
 */
function chunksOf(incoming: IncomingMessage): Chunks {
  if (!incoming.readableDidRead) return new IncomingChunks(incoming);
  return {
    [Symbol.iterator]() {
      const advice = 'Mount Reprise before express.json() and any other body parser.';
      throw new RepriseError('invalid_config', `The app has already read the request body. ${advice}`);
    },
  };
}

/**
 * Reads and discards the rest of a refused body. Many clients read no reply until they have sent the whole body. If the
 * connection closed earlier, they would see a connection reset instead of the error.
 */
function discardRest(incoming: IncomingMessage, outgoing: ServerResponse): void {
  const { socket } = incoming;
  const wantsClose = !outgoing.shouldKeepAlive;
  // Node would otherwise close as soon as the reply is written.
  if (wantsClose) outgoing.setHeader('connection', 'keep-alive');
  const deadline = setTimeout(() => socket.destroy(), LINGER_MS).unref();
  // Unlike `resume()`, a data listener also restarts the stream when another reader, such as the gzip decoder, detaches
  // later.
  incoming.on('data', () => {});
  incoming.once('end', () => {
    clearTimeout(deadline);
    if (wantsClose) finished(outgoing, () => socket.end());
  });
}
