import { once } from 'node:events';
import { createServer, type IncomingMessage, request } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';

/** Only this proxy knows the host, which it takes to be 127.0.0.1. */
export const HIDDEN_HOST = 'behind-proxy.test';

/** A URL of loopback, as one that can be reached only through the proxy. */
export const hidden = (url: string) => url.replace('127.0.0.1', HIDDEN_HOST);

/** A forward proxy on loopback that asks for a password, until the test ends. Set `refusal` to answer with that status. */
export async function startProxy() {
  const seen: string[] = [];
  const sockets: Socket[] = [];
  function refusalOf({ method, url, headers }: IncomingMessage) {
    seen.push(`${method} ${url}`);
    return headers['proxy-authorization'] === `Basic ${btoa('shop:proxy p@ssword')}` ? proxy.refusal : 407;
  }
  const server = createServer((incoming, response) => {
    const refusal = refusalOf(incoming);
    if (refusal) return void response.writeHead(refusal).end('Refused by the proxy');
    const { port, pathname, search } = new URL(incoming.url ?? '');
    const { method, headers } = incoming;
    const onward = request(
      { host: '127.0.0.1', port, path: pathname + search, method, headers, agent: false },
      (reply) => reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    incoming.pipe(onward).on('error', () => response.destroy());
  });
  server.on('connect', (incoming, socket) => {
    const refusal = refusalOf(incoming);
    if (refusal) return void socket.end(`HTTP/1.1 ${refusal} Refused\r\ncontent-length: 0\r\n\r\n`);
    socket.write('HTTP/1.1 200 Connected\r\n\r\n');
    pipeline(socket, connect(Number(incoming.url?.split(':')[1]), '127.0.0.1'), socket, () => {});
  });
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const proxy = { address, url: `http://shop:proxy%20p%40ssword@${address}`, seen, sockets, refusal: 0 };
  return proxy;
}
