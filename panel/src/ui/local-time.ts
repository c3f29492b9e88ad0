/** The attributes of an input for a time. The API takes no year of more than four digits. */
export const TIME_INPUT = { type: 'datetime-local', step: 1, max: '9999-01-01T00:00' } as const;

/** A time as a `datetime-local` input has it: to the second, in the browser's zone, with no offset. */
export function toLocal(time = ''): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/**
 * Such an input's value as the API takes it. One that still shows `before` gives that back, as the input holds neither
 * milliseconds nor which pass of a repeated hour was meant.
 */
export function fromLocal(local = '', before?: string): string | undefined {
  const date = new Date(local);
  if (Number.isNaN(date.getTime())) return undefined;
  return date.getTime() === new Date(toLocal(before)).getTime() ? before : date.toISOString();
}
