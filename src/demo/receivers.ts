import { once } from 'node:events';
import { createServer, type OutgoingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { refusalOf } from './payments.ts';
import { sellerStatusOf } from './sellers.ts';

/** Which of the simulated services are failing now. The demo's script in story.ts changes these flags. */
export interface ServiceFaults {
  warehouseDown: boolean;
  mailKeyExpired: boolean;
  crmMigrating: boolean;
  yenDisabled: boolean;
  sellerRefusesPayments: boolean;
}

/** Stand-ins for other services, at `/warehouse`, `/crm`, `/mail`, `/payments`, `/sellers` and `/reports` on one loopback port. */
interface Receivers {
  readonly url: string;
  readonly faults: ServiceFaults;
  close(): void;
}

type Reply = [status: number, body: string, headers?: OutgoingHttpHeaders];

const OK: Reply = [200, '{"ok":true}'];
const HTML = { 'content-type': 'text/html' };
const chance = (share: number): boolean => Math.random() < share;

/** Starts the simulated services. At first the mail service, the CRM and payments in yen are failing. */
export async function startReceivers(): Promise<Receivers> {
  const faults: ServiceFaults = {
    warehouseDown: false,
    mailKeyExpired: true,
    crmMigrating: true,
    yenDisabled: true,
    sellerRefusesPayments: true,
  };
  const server = createServer(async (request, response) => {
    const payload = await text(request).catch(() => '');
    await sleep(10 + 150 * Math.random() ** 3);
    const reply = replyTo(request.url, payload, faults);
    if (reply === null) request.socket.resetAndDestroy();
    else response.writeHead(reply[0], { 'content-type': 'application/json', ...reply[2] }).end(reply[1]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    faults,
    close: () => server.close().closeAllConnections(),
  };
}

/** Chooses a service's reply. Null means that the connection is reset without a reply. */
function replyTo(path: string | undefined, payload: string, faults: ServiceFaults): Reply | null {
  switch (path) {
    case '/warehouse':
      if (faults.warehouseDown) return [503, '<html><body><h1>503 Service Unavailable</h1></body></html>', HTML];
      return chance(0.06) ? null : OK;
    case '/crm':
      if (faults.crmMigrating) return [500, '{"error":"The contacts table is locked by a migration"}'];
      if (!payload.includes('@')) return [422, '{"error":"email is required"}'];
      return chance(0.12) ? [429, '{"error":"Too many requests"}', { 'retry-after': '5' }] : OK;
    case '/mail':
      return faults.mailKeyExpired ? [401, '{"error":"The API key has expired"}'] : OK;
    case '/payments': {
      const refusal = refusalOf(payload, faults.yenDisabled);
      return refusal === null ? OK : [422, refusal];
    }
    case '/sellers': {
      const status = sellerStatusOf(payload, faults.sellerRefusesPayments);
      return status === 200 ? OK : [status, status === 422 ? '{"error":"The order is locked"}' : ''];
    }
    case '/reports':
      return faults.warehouseDown ? [502, '{"error":"The warehouse gave no stock figures"}'] : OK;
    default:
      return [404, '{"error":"Not found"}'];
  }
}
