/** The attributes of an input for a time. The API takes no year of more than four digits. */
export const TIME_INPUT = { type: 'datetime-local', step: 1, max: '9999-01-01T00:00' } as const;

/** Formats a time for a `datetime-local` input: to the second, in the browser's time zone, with no offset. */
export function toLocal(time = ''): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/**
 * Converts the value of a `datetime-local` input to a time for the API. If the input still shows `before`, that exact
 * time is returned. The input cannot hold milliseconds, or tell apart the two hours that repeat when clocks go back.
 */
export function fromLocal(local = '', before?: string): string | undefined {
  const date = new Date(local);
  if (Number.isNaN(date.getTime())) return undefined;
  return date.getTime() === new Date(toLocal(before)).getTime() ? before : date.toISOString();
}
