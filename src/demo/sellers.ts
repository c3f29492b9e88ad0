/** What the shop tells the seller of an order. A seller gets the events of one order in the order of `EVENT_TYPES`. */
export interface SellerEvent {
  readonly seller: string;
  readonly order: number;
  readonly type: (typeof EVENT_TYPES)[number];
}

const SELLERS = ['acme', 'globex', 'hooli', 'initech', 'umbrella'];
const EVENT_TYPES = ['created', 'paid', 'shipped'] as const;

/** The seller whose receiver is down for the whole demo. */
export const UNREACHABLE_SELLER = 'initech';

export function sellerEventsOf(order: number): SellerEvent[] {
  return EVENT_TYPES.map((type) => ({ seller: SELLERS[order % SELLERS.length] as string, order, type }));
}

/** The status with which a seller's receiver answers. One seller refuses the payment of some orders. */
export function sellerStatusOf(payload: string, refusesPayments: boolean): number {
  // A user of the demo may have edited the payload into any JSON.
  const { seller, order = 1, type }: Partial<SellerEvent> = JSON.parse(payload || '{}') ?? {};
  if (seller === UNREACHABLE_SELLER) return 503;
  return refusesPayments && type === 'paid' && order % 25 === 0 ? 422 : 200;
}
