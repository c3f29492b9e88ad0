const JSON_NUMBER = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;

export function isJsonNumber(text: string): boolean {
  return JSON_NUMBER.test(text);
}

/** A number without the zeros that end its fraction, such as `10` for `10.0`. */
export function withoutTrailingZeros(number: string): string {
  // A large id is left as it is written, which is also how the search index holds it.
  if (!/^-?\d{1,15}\.\d+$/.test(number)) return number;
  let end = number.length;
  while (number[end - 1] === '0') end--;
  return number.slice(0, number[end - 1] === '.' ? end - 1 : end);
}

/** Compares two JSON numbers exactly, however many digits they have. The result is negative if `a` is the smaller. */
export function compareJsonNumbers(a: string, b: string): number {
  if (a === b) return 0;
  // Rounding never reverses an order, so only numbers that round to the same value need their digits compared.
  const rounded = Number(a) - Number(b);
  if (rounded) return rounded;
  const x = toScientific(a);
  const y = toScientific(b);
  if (x.sign !== y.sign || x.sign === 0) return x.sign - y.sign;
  if (x.exponent !== y.exponent) return x.exponent < y.exponent ? -x.sign : x.sign;
  if (x.digits === y.digits) return 0;
  return x.digits < y.digits ? -x.sign : x.sign;
}

/** The number as `sign × 0.digits × 10^exponent`, where the digits neither start nor end with 0. */
function toScientific(number: string): { sign: number; digits: string; exponent: bigint } {
  const [, minus, whole = '', fraction = '', exponent = '0'] = JSON_NUMBER.exec(number) ?? [];
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first === -1) return { sign: 0, digits: '', exponent: 0n };
  let end = all.length;
  while (all[end - 1] === '0') end--;
  return {
    sign: minus ? -1 : 1,
    digits: all.slice(first, end),
    exponent: BigInt(exponent) + BigInt(whole.length - first),
  };
}
