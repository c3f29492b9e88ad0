// The webhook receiver, which runs in its own process. It sends its parent the port that it listens on, and then
// answers each command with a report.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

/** While it is `down`, the receiver answers 503. */
export type Command = 'down' | 'up' | 'report';

export interface Report {
  /** When each accepted request arrived, as this process's `performance.now()`. */
  accepted: number[];
  refused: number;
}

const report: Report = { accepted: [], refused: 0 };
let down = false;

const server = createServer((request, response) => {
  request.resume().on('end', () => {
    if (down) report.refused++;
    else report.accepted.push(performance.now());
    response.writeHead(down ? 503 : 204).end();
  });
});

server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('message', (command: Command) => {
  if (command !== 'report') down = command === 'down';
  process.send?.(report);
});
process.on('disconnect', () => process.exit(0));
