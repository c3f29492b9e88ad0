import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type * as Undici from 'undici';
import type { AddressGuard } from './address-guard.ts';
import { openProxyAgent, type Proxies, proxiesFor } from './proxy.ts';

/** One connection, which takes one request at a time and opens again if the other side has closed it. */
export interface Connection {
  readonly dispatcher: Undici.Dispatcher;
  destroy(): Promise<void>;
}

/** How connections are made. */
export interface ConnectOptions {
  readonly secureContext: SecureContext | undefined;
  /** Chooses and checks the address of each connection. */
  readonly guard?: AddressGuard;
}

/**
 * Lends each request a connection to one origin, so there are never more connections than requests at once. undici's own
 * pool counts a connection as busy for a moment after its reply, and would open another for the next request.
 */
export class ConnectionPool {
  readonly #undici: typeof Undici;
  readonly #origin: string;
  readonly #proxies: Proxies | null;
  readonly #tls: { secureContext?: SecureContext };
  readonly #connect: Undici.buildConnector.connector;
  readonly #findTunnelTarget: (() => Promise<string>) | undefined;
  readonly #all = new Set<Connection>();
  readonly #idle: Connection[] = [];

  constructor(undici: typeof Undici, url: URL, { secureContext, guard }: ConnectOptions) {
    this.#undici = undici;
    this.#origin = url.origin;
    this.#proxies = proxiesFor(url, process.env);
    this.#tls = secureContext ? { secureContext } : {};
    this.#connect = undici.buildConnector({ ...this.#tls, ...(guard && { lookup: guard.lookup }) });
    this.#findTunnelTarget = guard && (() => guard.tunnelTargetOf(url));
  }

  /** Takes the most recently used idle connection, so that the others can time out when there is less work. */
  take(): Connection {
    return this.#idle.pop() ?? this.#open();
  }

  giveBack(connection: Connection): void {
    this.#idle.push(connection);
  }

  /** Closes a connection whose request failed or was aborted. */
  discard(connection: Connection): void {
    this.#all.delete(connection);
    void connection.destroy();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all].map((connection) => connection.destroy()));
  }

  #open(): Connection {
    let socket: Socket | undefined;
    const connect: Undici.buildConnector.connector = (options, callback) => {
      socket = this.#connect(options, callback) as unknown as Socket;
    };
    const undici = this.#undici;
    const dispatcher = this.#proxies
      ? openProxyAgent(
          undici,
          this.#proxies,
          { connect, requestTls: this.#tls, connections: 1 },
          this.#findTunnelTarget,
        )
      : new undici.Client(this.#origin, { connect });
    const connection = {
      dispatcher,
      destroy() {
        const destroyed = dispatcher.destroy();
        // undici does not close a socket that is still connecting, so close it here.
        socket?.destroy(new Error('The connection is no longer needed'));
        return destroyed;
      },
    };
    this.#all.add(connection);
    return connection;
  }
}
