import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { crc32 } from 'node:zlib';
import { jobNumber } from './ledgers.ts';
import type { Run } from './run.ts';
import { FATES, LEASE_MS, type Payload } from './workload.ts';

export interface Receiver {
  readonly url: string;
  /** The furthest place in the run that a delivery has come from. */
  reached: number;
  /** Requests that it has yet to answer. */
  holding: number;
}

/** Starts the webhook receiver. It answers as each payload's fate says, and writes every delivery down. */
export async function startReceiver(run: Run): Promise<Receiver> {
  const timesSeen = new Map<number, number>();
  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () => {
      const from = Date.now();
      const body = Buffer.concat(chunks);
      const { fate, place } = JSON.parse(body.toString()) as Payload;
      const id = jobNumber(String(request.headers['webhook-id']));
      const attempt = Number(request.headers['reprise-attempt']);
      const worker = String(request.headers['user-agent']);
      const seen = timesSeen.get(id) ?? 0;
      if (fate !== 'fine') timesSeen.set(id, seen + 1);
      const { answers } = FATES[fate];
      const status = answers[Math.min(seen, answers.length - 1)] as number;
      const answer = (): void => {
        run.ledgers.deliveries.append({ id, attempt, digest: crc32(body), worker, status, from, until: Date.now() });
        response.statusCode = status;
        response.end();
        receiver.holding--;
      };
      receiver.reached = Math.max(receiver.reached, place + 1);
      receiver.holding++;
      if (fate === 'slow' && seen === 0) setTimeout(answer, 1.5 * LEASE_MS).unref();
      else answer();
    });
  }).listen(0, '127.0.0.1');
  run.defer(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const receiver = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, reached: 0, holding: 0 };
  return receiver;
}
