import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { hostname } from 'node:os';
import { RepriseError } from '../core/reprise-error.ts';
import type { Api } from '../http/create-api.ts';
import { nodeListener } from '../http/node-listener.ts';

/** Longer than the idle time of common load balancers, so that they close a connection first. */
const KEEP_ALIVE_MS = 65_000;

/** An HTTP server that is listening. */
export interface Listener {
  readonly url: string;
  /** Gives the requests in progress this long to finish. The port stays open, but no connection is kept alive. */
  finishRequests(withinMs: number): Promise<void>;
  /** Closes the port, and then gives the requests in progress this long to finish. */
  close(withinMs: number): Promise<void>;
}

/** Serves the API on an address, or says why it cannot. `portFlag` is the flag that chooses the port. */
export async function listen(host: string, port: number, api: Api, portFlag = '--port'): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, nodeListener(api, { ownsProcess: true }));
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const advice: Record<string, string> = {
      EADDRINUSE: `the port is in use. Stop what uses it, or choose another with ${portFlag}`,
      EACCES: `this user may not use that port. Choose another with ${portFlag}`,
      EADDRNOTAVAIL: 'that is not an address of this machine. Choose another with --host',
    };
    throw new RepriseError('cannot_listen', `Cannot listen on ${host}:${port}: ${advice[code] ?? message}.`);
  }

  async function finishRequests(withinMs: number): Promise<void> {
    server.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
    const open = [...sockets];
    // A kept-alive connection becomes idle when its request ends, so keep closing idle connections.
    const sweep = setInterval(() => server.closeIdleConnections(), 10);
    const deadline = setTimeout(() => {
      for (const socket of open) socket.destroy();
    }, withinMs);
    await Promise.all(open.map((socket) => new Promise((resolve) => socket.once('close', resolve))));
    clearInterval(sweep);
    clearTimeout(deadline);
  }

  return {
    url: urlOf(host, (server.address() as AddressInfo).port),
    finishRequests,
    async close(withinMs) {
      server.close();
      await finishRequests(withinMs);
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
