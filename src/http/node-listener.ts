import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { RepriseError } from '../core/reprise-error.ts';
import type { Api } from './create-api.ts';
import { apiOf, type HttpHandler } from './create-handler.ts';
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

/** Fits a handler to node:http or Express. In Express, mount it before any body parser. */
export function toNodeListener<Incoming extends IncomingMessage = IncomingMessage>(
  handler: HttpHandler<Incoming>,
): NodeListener<Incoming> {
  return nodeListener(apiOf(handler), { ownsProcess: false });
}

/** In a process of its own, Reprise swaps the global `Request` and `Response` for quicker ones. */
export function nodeListener(api: Api, { ownsProcess }: { ownsProcess: boolean }): NodeListener {
  const listener = getRequestListener(
    async (request, bindings) => {
      const { incoming, outgoing } = bindings as HttpBindings;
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

/** A body that a parser has taken would look empty here, and what it parsed no longer has the payload's bytes. */
function chunksOf(incoming: IncomingMessage): Chunks {
  if (!incoming.readableDidRead) return incoming.iterator({ destroyOnReturn: false });
  return {
    [Symbol.iterator]() {
      const advice = 'Mount Reprise before express.json() and any other body parser.';
      throw new RepriseError('invalid_config', `The app has already read the request body. ${advice}`);
    },
  };
}

/** Many clients read no reply until they have sent the whole body, and would see only a reset if it closed sooner. */
function discardRest(incoming: IncomingMessage, outgoing: ServerResponse): void {
  const { socket } = incoming;
  const wantsClose = !outgoing.shouldKeepAlive;
  // Node would otherwise close as soon as the reply is written.
  if (wantsClose) outgoing.setHeader('connection', 'keep-alive');
  const deadline = setTimeout(() => socket.destroy(), LINGER_MS).unref();
  // Unlike `resume`, a listener also takes over from a reader that lets go later, as one that unpacks gzip does.
  incoming.on('data', () => {});
  incoming.once('end', () => {
    clearTimeout(deadline);
    if (wantsClose) finished(outgoing, () => socket.end());
  });
}
