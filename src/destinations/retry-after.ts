/** The longest wait that a receiver's `Retry-After` header can ask for. */
const LONGEST_MS = 86_400_000;

/** The three forms of an HTTP date. `Date.parse` alone would also take "1.5" and "-3" for dates. */
const IMF_FIXDATE = /^[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT$/;
const RFC_850 = /^[A-Z][a-z]+day, \d\d-[A-Z][a-z]{2}-\d\d \d\d:\d\d:\d\d GMT$/;
const ASCTIME = /^[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4}$/;

/** The wait that a `Retry-After` header asks for, or null when it is malformed or names a time gone by. */
export function readRetryAfter(header: string | undefined, now: number): number | null {
  const value = header?.trim() ?? '';
  if (/^\d+$/.test(value)) return Math.min(Number(value) * 1000, LONGEST_MS);
  if (![IMF_FIXDATE, RFC_850, ASCTIME].some((form) => form.test(value))) return null;
  const waitMs = Date.parse(value.endsWith('GMT') ? value : `${value} GMT`) - now;
  return waitMs > 0 ? Math.min(waitMs, LONGEST_MS) : null;
}
