import type { TlsOptions } from '../../core/destinations/tls-options.ts';
import type { GuardedTransports, Transport } from '../transport.ts';
import { AddressGuard } from './address-guard.ts';
import { loadUndici } from './load-undici.ts';
import { secureContextOf } from './secure-context.ts';
import { connectingTransport } from './undici-transport.ts';

/** The most connections that are kept open for later requests, to all receivers together. */
export const MOST_IDLE_CONNECTIONS = 500;

/**
 * Posts to any number of origins. Each request has a transport, and so a connection, to itself, and never waits for
 * another's. Nothing is remembered about an origin that has no connection.
 */
export function guardedTransports(allowPrivate: readonly string[], tls: TlsOptions | undefined): GuardedTransports {
  const guard = new AddressGuard(allowPrivate);
  const secureContext = tls && secureContextOf(tls, 'webhook.endpoint');
  const busy = new Set<Transport>();
  /** Each idle transport with its origin, the least recently used first. */
  const idle = new Map<Transport, string>();
  const idleByOrigin = new Map<string, Transport[]>();

  function removeIdle(transport: Transport, origin: string): void {
    const others = idleByOrigin.get(origin) ?? [];
    others.splice(others.lastIndexOf(transport), 1);
    if (others.length === 0) idleByOrigin.delete(origin);
    idle.delete(transport);
  }

  function take({ origin }: URL): Transport {
    const kept = idleByOrigin.get(origin)?.at(-1);
    if (kept) removeIdle(kept, origin);
    return kept ?? connectingTransport(new URL(origin), { secureContext, guard });
  }

  function keep(transport: Transport, origin: string): void {
    idle.set(transport, origin);
    if (!idleByOrigin.get(origin)?.push(transport)) idleByOrigin.set(origin, [transport]);
    if (idle.size <= MOST_IDLE_CONNECTIONS) return;
    const [oldest, itsOrigin] = idle.entries().next().value as [Transport, string];
    removeIdle(oldest, itsOrigin);
    void oldest.close();
  }

  return {
    to: (url) => ({
      async post(path, headers, body, work) {
        guard.checkUrl(url);
        const transport = take(url);
        busy.add(transport);
        try {
          // If this throws, the transport has closed its connection, and is dropped.
          const reply = await transport.post(path, headers, body, work);
          keep(transport, url.origin);
          return reply;
        } finally {
          busy.delete(transport);
        }
      },
      close: async () => {},
    }),
    prepare: () => void loadUndici(),
    async close() {
      await Promise.all([...busy, ...idle.keys()].map((transport) => transport.close()));
    },
  };
}
