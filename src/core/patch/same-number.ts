/** Whether two JSON numbers have the same value, however many digits they have. `1.50` equals `15e-1`. */
export function isSameNumber(a: string, b: string): boolean {
  return normalForm(a) === normalForm(b);
}

/** The significant digits, and the place of the decimal point among them. */
export function normalForm(text: string): string {
  const [, sign, whole = '', fraction = '', exponent = '0'] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(text) ?? [];
  const digits = whole + fraction;
  const start = digits.search(/[1-9]/);
  if (start === -1) return '0';
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return `${sign}${digits.slice(start, end)}e${Number(exponent) + whole.length - start}`;
}
