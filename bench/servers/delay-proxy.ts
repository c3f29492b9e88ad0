// A process that forwards connections to a port on loopback, and delays every reply. It tells its parent its own port.
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

const [port, delayMs] = process.argv.slice(2).map(Number) as [number, number];

/** Timers count whole milliseconds, so the process sleeps in steps of this length instead. */
const STEP_MS = 0.05;
const neverChanged = new Int32Array(new SharedArrayBuffer(4));

/** Replies in the order of their arrival. A null chunk stands for the end of a connection. */
const delayed: { dueAt: number; client: Socket; chunk: Buffer | null }[] = [];

function delay(client: Socket, chunk: Buffer | null): void {
  if (delayed.push({ dueAt: performance.now() + delayMs, client, chunk }) === 1) setImmediate(sendDue);
}

function sendDue(): void {
  Atomics.wait(neverChanged, 0, 0, STEP_MS);
  for (let reply = delayed[0]; reply && reply.dueAt <= performance.now(); reply = delayed[0]) {
    delayed.shift();
    if (reply.chunk) reply.client.write(reply.chunk);
    else reply.client.end();
  }
  if (delayed.length > 0) setImmediate(sendDue);
}

const proxy = createServer({ noDelay: true }, (client) => {
  const server = connect({ host: '127.0.0.1', port, noDelay: true });
  client.on('error', () => server.destroy()).pipe(server);
  server.on('error', () => client.destroy());
  server.on('data', (chunk: Buffer) => delay(client, chunk)).on('end', () => delay(client, null));
});
proxy.listen(0, '127.0.0.1', () => process.send?.((proxy.address() as AddressInfo).port));
process.on('disconnect', () => process.exit(0));
