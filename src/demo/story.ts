import type { Dlq } from '../dlq/dlq.ts';
import type { ServiceFaults } from './receivers.ts';
import { UNREACHABLE_SELLER } from './sellers.ts';
import type { Shop } from './shop.ts';

/** What the demo's script needs in order to run. */
export interface DemoContext {
  readonly dlq: Dlq;
  readonly shop: Shop;
  readonly faults: ServiceFaults;
  /** How many times faster than real time it runs. */
  readonly speed: number;
  /** Rejects when the demo stops. */
  wait(ms: number): Promise<void>;
  /** Tells what is happening, and on which page of the panel. */
  say(text: string, page: string): void;
}

const FIRST_ORDERS = 100;
/** Enough for each of the three faults in payments to have clues. */
const EARLIER_ORDERS = 600;

/**
 * Runs the traffic and the incidents until `wait` rejects. Each step waits until something has really happened before
 * it describes it.
 */
export async function tellStory(context: DemoContext): Promise<void> {
  await context.shop.sell(FIRST_ORDERS);
  await context.shop.chargeEarlierOrders(EARLIER_ORDERS);
  await Promise.all([keepSelling(context), incidents(context)]);
}

async function keepSelling({ shop, wait }: DemoContext): Promise<void> {
  for (;;) {
    await wait(100 + 500 * Math.random());
    await shop.sell(1);
  }
}

async function incidents(context: DemoContext): Promise<void> {
  const { dlq, faults, say, wait } = context;
  say('Orders are coming in. The mail key has expired and the CRM is migrating, so their jobs are being retried.', '/');
  const pending = async (queue: string): Promise<number> => (await dlq.stats({ queue })).pending;
  await until(context, 'invoices', async () => (await pending('invoices')) >= FIRST_ORDERS);
  await until(context, 'crm', async () => (await pending('crm')) >= FIRST_ORDERS / 2);
  faults.crmMigrating = false;
  say('Their retries have run out. The dead letters are grouped by cause, with the step that failed.', '/');
  say(
    "A pipeline routes the shop's events to the warehouse and the CRM, and keeps the invalid ones.",
    '/?pipeline_id=shop',
  );
  await outage(context);
  say('A schedule runs the sales report every ten seconds. Runs fail while the warehouse is down.', '/schedules');
  await sellersInTrouble(context);
  await canaryReplay(context);
  say("Your turn: the CRM's migration is over, so replay its HTTP 500 cause.", '/?status=pending&queue=crm');
  await refusedPayments(context);
  for (;;) {
    await wait(120_000);
    await outage(context);
  }
}

async function outage(context: DemoContext): Promise<void> {
  const { dlq, faults, say, wait } = context;
  const closed = async (): Promise<boolean> => (await dlq.queue('warehouse')).breaker?.state === 'closed';
  faults.warehouseDown = true;
  await until(context, 'warehouse', async () => !(await closed()));
  say('The warehouse is down. Its breaker has opened, and holds its jobs without using their retries.', '/queues');
  await wait(10_000);
  faults.warehouseDown = false;
  await until(context, 'warehouse', closed);
  say('The warehouse is back. A probe got through, so the breaker has closed and the held jobs go out.', '/queues');
}

async function sellersInTrouble({ dlq, faults, say }: DemoContext): Promise<void> {
  faults.sellerRefusesPayments = false;
  if ((await dlq.group('sellers', UNREACHABLE_SELLER)).held === 'breaker')
    say(`The seller ${UNREACHABLE_SELLER} is down. Only its own group is held.`, '/queues/sellers');
  const [key] = (await dlq.blockedKeys('sellers')).items;
  if (key)
    say(
      `A refused event blocks the later events of order ${key.orderKey}. Replay it, and they follow.`,
      `/jobs/${key.blockedBy}`,
    );
}

async function canaryReplay(context: DemoContext): Promise<void> {
  const { dlq, faults, speed, say } = context;
  faults.mailKeyExpired = false;
  const filter = { queue: 'invoices' };
  const { matched, asOf } = await dlq.replayMatching({ filter, dryRun: true });
  const { replayId } = await dlq.replayMatching({ filter, asOf, confirmCount: matched, canary: 10, rate: 12 * speed });
  // The user has already replayed or discarded these entries.
  if (replayId === null) return;
  say(`The mail key is renewed. Replaying ${matched} invoices, with 10 canaries first.`, '/replays');
  await until(context, 'invoices', async () => (await dlq.getReplay(replayId)).endedAt !== null, replayId);
  const { causes } = await dlq.getReplay(replayId);
  const verdicts = causes.map(({ step, reason, resolved, total }) =>
    reason ? `${step} was halted, as ${reason}` : `${step} had ${resolved} of ${total} resolved`,
  );
  say(`The replay has ended: ${verdicts.join('; ')}.`, '/replays');
}

/** What the user can do about each reason for which payments are refused, by a word of its reply. */
const PAYMENT_ADVICE = {
  currency: 'Those in yen: the provider has now enabled that currency, so replay them.',
  country: 'Those with the country "UK": use Fix and replay to set it to "GB".',
  email: 'Those with no email address are test orders, so discard them.',
};

async function refusedPayments({ dlq, faults, say }: DemoContext): Promise<void> {
  faults.yenDisabled = false;
  const { items } = await dlq.causes({ queue: 'payments' });
  say('Payments are refused with HTTP 422 for three reasons. Each is a cause, with clues.', '/?queue=payments');
  for (const [word, advice] of Object.entries(PAYMENT_ADVICE)) {
    const cause = items.find(({ reply }) => reply?.includes(word));
    if (cause) say(advice, `/causes/${cause.id}`);
  }
}

/**
 * Waits until `holds` returns true. If the user has paused the queue or the replay that this depends on, it tells them
 * so.
 */
async function until(
  context: DemoContext,
  queue: string,
  holds: () => Promise<boolean>,
  replayId?: string,
): Promise<void> {
  let told: string | undefined;
  while (!(await holds())) {
    const paused = await findPaused(context, queue, replayId);
    if (paused && paused.what !== told)
      context.say(`The story is waiting, because ${paused.what} is paused. Resume it to go on.`, paused.page);
    told = paused?.what;
    await context.wait(250);
  }
}

async function findPaused(
  { dlq }: DemoContext,
  queue: string,
  replayId?: string,
): Promise<{ what: string; page: string } | null> {
  if ((await dlq.queue(queue)).paused) return { what: `the queue ${queue}`, page: `/queues/${queue}` };
  if (replayId && (await dlq.getReplay(replayId)).status === 'paused')
    return { what: 'the replay', page: `/replays/${replayId}` };
  return null;
}
