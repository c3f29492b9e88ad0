import { createHash } from 'node:crypto';

/** The payload of every job: 400 bytes as JSON. */
export type AnalyticsEvent = ReturnType<typeof generateEvent>;

const FIRST_TIMESTAMP = Date.UTC(2025, 0, 1);

/** The same events on every call, so that every system and round gets the same work. */
export function generateEvents(count: number): AnalyticsEvent[] {
  const events = Array.from({ length: count }, (_, index) => generateEvent(index));
  // Return parsed JSON, as a real app would have. Otherwise the system under test would spend time flattening V8's
  // concatenated strings.
  return events.map((event) => JSON.parse(JSON.stringify(event)));
}

export function generateEvent(index: number) {
  return {
    type: 'track',
    event: 'Order Completed',
    message_id: seededUuid(`message ${index}`),
    anonymous_id: seededUuid(`anonymous ${index}`),
    user_id: seededUuid(`user ${index}`),
    timestamp: new Date(FIRST_TIMESTAMP + index * 37).toISOString(),
    properties: { order_id: 1_000_000 + index, revenue: 100 + (index % 900), currency: 'EUR' },
    context: { locale: 'en-GB', library: 'web/4.12.0', page: '/shop/checkout/complete?source=basket' },
  };
}

/** The id is random like a real version 4 UUID, because sequential ids would make every index unrealistically fast. */
function seededUuid(seed: string): string {
  const hex = createHash('sha256').update(seed).digest('hex');
  const variant = '89ab'[Number.parseInt(hex.charAt(16), 16) % 4];
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
