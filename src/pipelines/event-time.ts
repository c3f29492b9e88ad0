const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)$/;

/**
 * The `timestamp` of an event that gives none. `originalTimestamp` and `sentAt` are both read from the sender's clock,
 * so their difference is the event's age on arrival, however wrong that clock is.
 */
export function eventTime(receivedAt: string, originalTimestamp: unknown, sentAt: unknown): string {
  if (typeof originalTimestamp !== 'string' || originalTimestamp === '') return receivedAt;
  const ageMs = parseTime(sentAt) - parseTime(originalTimestamp);
  return Number.isNaN(ageMs) ? originalTimestamp : new Date(Date.parse(receivedAt) - ageMs).toISOString();
}

/** `Date.parse` alone would guess at other text, and read a time that has no offset in the server's zone. */
function parseTime(value: unknown): number {
  return typeof value === 'string' && ISO_TIME.test(value) ? Date.parse(value) : Number.NaN;
}
