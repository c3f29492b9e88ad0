import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startFaultyProxy } from '../support/faulty-proxy.ts';
import { waitFor } from '../support/wait-for.ts';

async function proxyAnEchoServer() {
  const server = createServer((socket) => socket.on('error', () => {}).pipe(socket)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const proxy = await startFaultyProxy(server.address().port);
  onTestFinished(() => proxy.close().then(() => void server.close()));
  const send = async (text) => {
    const socket = connect(proxy.port, '127.0.0.1').on('error', () => {});
    const client = { socket, heard: '' };
    socket.on('data', (chunk) => (client.heard += chunk)).write(text);
    await once(socket, 'connect');
    return client;
  };
  const echo = async (text) => {
    const client = await send(text);
    await waitFor(() => expect(client.heard).toBe(text));
    return client;
  };
  return { proxy, send, echo };
}

describe('the faulty proxy', () => {
  it('cuts open connections and serves new ones', async () => {
    const { proxy, echo } = await proxyAnEchoServer();
    const { socket } = await echo('a');
    proxy.cut();
    await waitFor(() => expect(socket.errored).toMatchObject({ code: 'ECONNRESET' }));
    await echo('b');
  });

  it('keeps a silent connection open and passes nothing on it', async () => {
    const { proxy, echo } = await proxyAnEchoServer();
    const client = await echo('a');
    proxy.silence();
    client.socket.write('lost');
    await echo('b');
    expect([client.heard, client.socket.readyState]).toEqual(['a', 'open']);
  });
});
