import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export interface FaultyProxy {
  /** The loopback port that clients connect to. */
  readonly port: number;
  /** Resets every open connection at both ends, silent ones included. New connections work. */
  cut(): void;
  /**
   * Makes every open connection silent for good, as when a firewall forgets it: no byte passes, and neither end
   * learns that the other has closed. New connections work.
   */
  silence(): void;
  /** Like `silence`, and connections accepted before `restore` are silent too. */
  blackOut(): void;
  /** Blacks out when a client next sends `text` in one piece. The server gets only the bytes before it. */
  blackOutAt(text: string): Promise<void>;
  /** Ends a blackout for new connections. */
  restore(): void;
  /** Cuts every connection and stops listening. */
  close(): Promise<void>;
}

/** Starts a TCP proxy on a loopback port, by default a free one, in front of the loopback server on `serverPort`. */
export async function startFaultyProxy(serverPort: number, port = 0): Promise<FaultyProxy> {
  const sockets = new Set<Socket>();
  const silent = new WeakSet<Socket>();
  let blackedOut = false;
  let trap: { text: string; sprung(): void } | null = null;

  const track = (socket: Socket): Socket => {
    sockets.add(socket);
    // An error is followed by a close, which is all that the other end needs to know.
    return socket.on('error', () => undefined).on('close', () => sockets.delete(socket));
  };
  const forward = (from: Socket, to: Socket): void => {
    from.pipe(to).on('close', () => silent.has(from) || from.destroySoon());
  };
  const mute = (socket: Socket): void => {
    silent.add(socket);
    socket.unpipe().resume();
  };

  // Half-open sockets keep the proxy from answering a goodbye on a silent connection.
  const options = { allowHalfOpen: true, noDelay: true };
  const server = createServer(options, (client) => {
    track(client);
    if (blackedOut) return mute(client);
    const upstream = track(connect({ ...options, host: '127.0.0.1', port: serverPort }));
    client.on('data', (chunk: Buffer) => {
      const end = trap && !silent.has(client) ? chunk.indexOf(trap.text) : -1;
      if (end === -1) return;
      // The pipe has yet to see this chunk, and a corked stream never passes it on.
      upstream.write(chunk.subarray(0, end), () => trap?.sprung());
      upstream.cork();
      blackOut();
    });
    forward(client, upstream);
    forward(upstream, client);
  }).listen(port, '127.0.0.1');
  await once(server, 'listening');

  const silence = (): void => sockets.forEach(mute);
  const blackOut = (): void => {
    blackedOut = true;
    silence();
  };
  const cut = (): void => {
    for (const socket of sockets) {
      // A reset needs a connection that is made and not yet shut down.
      if (socket.readyState === 'open') socket.resetAndDestroy();
      else socket.destroy();
    }
  };
  return {
    port: (server.address() as AddressInfo).port,
    cut,
    silence,
    blackOut,
    blackOutAt: (text) =>
      new Promise<void>((sprung) => {
        trap = { text, sprung };
      }).then(() => {
        trap = null;
      }),
    restore() {
      blackedOut = false;
    },
    async close() {
      const closed = once(server.close(), 'close');
      cut();
      await closed;
    },
  };
}
