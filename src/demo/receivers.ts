import { once } from 'node:events';
import { createServer, type OutgoingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** What is wrong with the outside world just now. The story changes it. */
export interface Troubles {
  warehouseDown: boolean;
  mailKeyExpired: boolean;
  crmMigrating: boolean;
}

/** Stand-ins for other services, at `/warehouse`, `/crm`, `/mail` and `/reports` on one loopback port. */
interface Receivers {
  readonly url: string;
  readonly troubles: Troubles;
  close(): void;
}

type Reply = [status: number, body: string, headers?: OutgoingHttpHeaders];

const OK: Reply = [200, '{"ok":true}'];
const HTML = { 'content-type': 'text/html' };
const chance = (share: number): boolean => Math.random() < share;

/** Starts them with the troubles that the story opens on. */
export async function startReceivers(): Promise<Receivers> {
  const troubles: Troubles = { warehouseDown: false, mailKeyExpired: true, crmMigrating: true };
  const server = createServer(async (request, response) => {
    const payload = await text(request).catch(() => '');
    await sleep(10 + 150 * Math.random() ** 3);
    const reply = replyTo(request.url, payload, troubles);
    if (reply === null) request.socket.resetAndDestroy();
    else response.writeHead(reply[0], { 'content-type': 'application/json', ...reply[2] }).end(reply[1]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    troubles,
    close: () => server.close().closeAllConnections(),
  };
}

/** Null drops the connection. */
function replyTo(path: string | undefined, payload: string, troubles: Troubles): Reply | null {
  switch (path) {
    case '/warehouse':
      if (troubles.warehouseDown) return [503, '<html><body><h1>503 Service Unavailable</h1></body></html>', HTML];
      return chance(0.06) ? null : OK;
    case '/crm':
      if (troubles.crmMigrating) return [500, '{"error":"The contacts table is locked by a migration"}'];
      if (!payload.includes('@')) return [422, '{"error":"email is required"}'];
      return chance(0.12) ? [429, '{"error":"Too many requests"}', { 'retry-after': '5' }] : OK;
    case '/mail':
      return troubles.mailKeyExpired ? [401, '{"error":"The API key has expired"}'] : OK;
    case '/reports':
      return troubles.warehouseDown ? [502, '{"error":"The warehouse gave no stock figures"}'] : OK;
    default:
      return [404, '{"error":"Not found"}'];
  }
}
