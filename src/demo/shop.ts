import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../core/job.ts';
import type { Reprise } from '../library/reprise.ts';

interface Order {
  readonly number: number;
  readonly total: number;
  readonly billing?: { readonly postcode: string };
}

interface Invoice {
  readonly message_id: string;
  readonly user_id: string;
  readonly order: Order;
}

/** A small app that uses the library: it sends invoices itself, and leaves its webhooks to the server. */
export interface Shop {
  /** Adds the jobs of so many new orders. */
  sell(orders: number): Promise<void>;
}

export function openShop(reprise: Reprise, mailUrl: string, retryDelays: readonly number[]): Shop {
  const warehouse = reprise.queue('warehouse');
  const crm = reprise.queue('crm');
  const invoices = reprise.queue<Invoice>('invoices', { retry: { delays: retryDelays }, concurrency: 50 });
  invoices.work((job) => sendInvoice(job, mailUrl));

  let number = 1000;
  return {
    async sell(orders) {
      const sales = Array.from({ length: orders }, () => saleOf(++number));
      await Promise.all([
        warehouse.addMany(sales.map((sale) => ({ type: 'track', event: 'Order Completed', ...sale }))),
        crm.addMany(sales.filter(({ order }) => order.number % 2 === 0).map(contactOf)),
        invoices.addMany(sales),
      ]);
    },
  };
}

function saleOf(number: number): Invoice {
  // One order in thirteen is a gift card, which has no billing address.
  const billing = number % 13 === 0 ? undefined : { postcode: String(10_000 + ((number * 37) % 89_999)) };
  const order = { number, total: 20 + (number % 180), billing };
  return { message_id: `order-${number}`, user_id: `user-${number % 97}`, order };
}

function contactOf({ message_id, user_id, order }: Invoice): object {
  const email = order.number % 34 === 0 ? null : `${user_id}@example.com`;
  return { type: 'identify', message_id, user_id, traits: { email } };
}

async function sendInvoice({ payload: { order }, step, log, signal, recordResponse }: Job<Invoice>, mailUrl: string) {
  await step('load-order', () => sleep(5 + 20 * Math.random()));
  log(`Loaded order ${order.number}`);
  const document = await step('render-pdf', async () => {
    await sleep(20 + 80 * Math.random());
    // The bug that no retry can fix.
    return `Invoice ${order.number} for ${order.total}, to ${(order as Required<Order>).billing.postcode}`;
  });
  await step('send-email', async () => {
    const response = await fetch(mailUrl, { method: 'POST', body: document, signal });
    const { status } = response;
    recordResponse(status, await response.text());
    if (!response.ok)
      throw Object.assign(new Error(`The mail service answered HTTP ${status}: its API key has expired`), {
        code: status,
      });
  });
}
