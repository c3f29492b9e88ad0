import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { RepriseError } from '../core/reprise-error.ts';
import type { Api } from '../http/create-api.ts';
import { nodeListener } from '../http/node-listener.ts';

/** Longer than the idle time of common load balancers, so that they close a connection first. */
const KEEP_ALIVE_MS = 65_000;

const ADVICE: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Stop what uses it, or choose another with --port',
  EACCES: 'this user may not use that port. Choose another with --port',
  EADDRNOTAVAIL: 'that is not an address of this machine. Choose another with --host',
};

/** An HTTP server that is listening. */
export interface Listener {
  readonly url: string;
  /** Takes no more requests, and gives those in progress this long to finish. */
  close(withinMs: number): Promise<void>;
}

/** Serves the API on an address, or says why it cannot. */
export async function listen(host: string, port: number, api: Api): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, nodeListener(api, { ownsProcess: true }));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new RepriseError('cannot_listen', `Cannot listen on ${host}:${port}: ${ADVICE[code] ?? message}.`);
  }
  return {
    url: urlOf(host, (server.address() as AddressInfo).port),
    async close(withinMs) {
      // A kept-alive connection falls idle when its request ends, and must not be left to take another.
      const sweep = setInterval(() => server.closeIdleConnections(), 10);
      const deadline = setTimeout(() => server.closeAllConnections(), withinMs);
      server.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweep);
      clearTimeout(deadline);
    },
  };
}

function urlOf(host: string, port: number): string {
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** The best guess at where people reach a server that listens on this address. */
export function reachableUrl(host: string, port: number): string {
  return urlOf(host === '0.0.0.0' || host === '::' ? hostname() : host, port);
}
