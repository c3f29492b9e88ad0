// The other side of the deliver workload, in a process of its own. Sends its parent the port it listens on, then
// answers each message with the number of requests so far.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

let received = 0;

const server = createServer((request, response) => {
  request.resume().on('end', () => {
    received++;
    response.writeHead(204).end();
  });
});

server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('message', () => process.send?.(received));
process.on('disconnect', () => process.exit(0));
