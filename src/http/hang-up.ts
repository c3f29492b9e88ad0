import type { ServerResponse } from 'node:http';

/** Under node:http, a request carries its response here. Its own `signal` cannot be read once its body has been. */
export const NODE_RESPONSE: unique symbol = Symbol('node response');

export type NodeRequest = Request & { [NODE_RESPONSE]?: ServerResponse };

/** A signal that aborts if the client goes away before it has its answer. */
export function hangUpSignalOf(request: NodeRequest): AbortSignal {
  const response = request[NODE_RESPONSE];
  if (!response) return request.signal;
  if (response.destroyed) return AbortSignal.abort();
  const hangUp = new AbortController();
  response.once('close', () => response.writableFinished || hangUp.abort());
  return hangUp.signal;
}
