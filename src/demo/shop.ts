import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../core/jobs/job.ts';
import type { Reprise } from '../library/reprise.ts';
import { type Payment, paymentOf } from './payments.ts';
import { type SellerEvent, sellerEventsOf } from './sellers.ts';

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

/** A small app: it sends invoices and payments itself with the library, and posts its events to the server's pipeline. */
export interface Shop {
  /** Creates this many orders, and adds their invoices, payments and events. */
  sell(orders: number): Promise<void>;
  /** Adds the payments of this many orders from before the demo began. */
  chargeEarlierOrders(orders: number): Promise<void>;
}

/** Where the shop sends things. */
interface ShopEndpoints {
  readonly mailUrl: string;
  readonly paymentsUrl: string;
  readonly sellersUrl: string;
  readonly serverUrl: string;
  readonly writeKey: string;
}

/** Declares the queues `invoices`, `payments` and `sellers`, and works them. */
export function openShop(
  reprise: Reprise,
  { mailUrl, paymentsUrl, sellersUrl, serverUrl, writeKey }: ShopEndpoints,
  retryDelays: readonly number[],
): Shop {
  const invoices = reprise.queue<Invoice>('invoices', { retry: { delays: retryDelays }, concurrency: 50 });
  invoices.work((job) => sendInvoice(job, mailUrl));
  const payments = reprise.queue<Payment>('payments', { webhook: { url: paymentsUrl }, concurrency: 50 });
  const sellers = reprise.queue<SellerEvent>('sellers', {
    groups: { by: 'seller', concurrency: 5 },
    order: { by: 'order' },
    webhook: { url: sellersUrl },
  });

  let number = 1000;
  return {
    async chargeEarlierOrders(orders) {
      await payments.addMany(Array.from({ length: orders }, (_, index) => paymentOf(index + 1)));
    },
    async sell(orders) {
      const sales = Array.from({ length: orders }, () => saleOf(++number));
      const body = JSON.stringify({ writeKey, batch: sales.flatMap(eventsOf) });
      const [response] = await Promise.all([
        fetch(`${serverUrl}/v1/batch`, { method: 'POST', body }),
        invoices.addMany(sales),
        payments.addMany(sales.map(({ order }) => paymentOf(order.number))),
        sellers.addMany(sales.flatMap(({ order }) => sellerEventsOf(order.number))),
      ]);
      const reply = await response.text();
      if (!response.ok) throw new Error(`The pipeline refused the shop's events: ${reply}`);
    },
  };
}

function saleOf(number: number): Invoice {
  // One order in thirteen is a gift card, which has no billing address.
  const billing = number % 13 === 0 ? undefined : { postcode: String(10_000 + ((number * 37) % 89_999)) };
  const order = { number, total: 20 + (number % 180), billing };
  return { message_id: `order-${number}`, user_id: `user-${number % 97}`, order };
}

function eventsOf({ message_id, user_id, order }: Invoice): object[] {
  const email = order.number % 34 === 0 ? null : `${user_id}@example.com`;
  const events: object[] = [{ type: 'track', event: 'Order Completed', message_id, user_id, properties: order }];
  if (order.number % 2 === 0)
    events.push({ type: 'identify', message_id: `contact-${order.number}`, user_id, traits: { email } });
  // This event has no user id, so the pipeline stores it as a dead letter.
  if (order.number % 50 === 0) events.push({ type: 'page', name: 'Thank you', message_id: `page-${order.number}` });
  return events;
}

async function sendInvoice(
  { payload: { order }, step, log, signal, recordResponse }: Job<Invoice>,
  mailUrl: string,
): Promise<void> {
  await step('load-order', () => sleep(5 + 20 * Math.random()));
  log(`Loaded order ${order.number}`);
  const document = await step('render-pdf', async () => {
    await sleep(20 + 80 * Math.random());
    // This is a deliberate bug that no retry can fix: it throws for an order without a billing address.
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
