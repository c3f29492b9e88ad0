import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { findFreePort } from './postgres-cluster.ts';

/** A well-formed webhook secret. */
export const WEBHOOK_SECRET = `whsec_${Buffer.from('a key that only the tests use: ???').toString('base64')}`;

/** JSON text that parsing and writing again would change. */
export const EXACT_JSON = '{"b":9007199254740993, "a":1.10,\t"2":"é😀\\u00e9","camelCase":{"snake_case":1e3}}';

export interface Received {
  method: string;
  path: string;
  headers: Record<string, string>;
  body: Buffer;
}

export type Answer = (response: ServerResponse, request: Received) => unknown;

/** A real HTTP server on loopback that keeps what it gets, until the test ends. Set `answer` to change its replies. */
export async function startReceiver(answer: Answer = (response) => response.end(), port = 0, tls?: ServerOptions) {
  const requests: Received[] = [];
  const listener: RequestListener = async (incoming, response) => {
    const { method, url: path, headers } = incoming;
    const request = { method, path, headers, body: await buffer(incoming) } as Received;
    requests.push(request);
    receiver.answer(response, request);
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const close = async () => {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  const address = server.address() as AddressInfo;
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${address.port}`;
  const receiver = { url, port: address.port, server, requests, answer, close };
  return receiver;
}

/** `startReceiver` over TLS. */
export const startTlsReceiver = (tls: ServerOptions) => startReceiver(undefined, 0, tls);

/** A loopback port that refuses connections until the test itself listens on it. */
export const closedPort = findFreePort;
