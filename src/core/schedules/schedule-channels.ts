/**
 * Describes the channels that a schedule notifies, as a phrase to follow "Notifies". It also names the chosen channels
 * that have been removed.
 */
export function describeChannels(notify: readonly string[] | null, removed: readonly string[]): string {
  const byEvent = 'the channels that take the event';
  if (notify === null) return byEvent;
  if (removed.length === 0) return notify.join(', ') || 'nobody';
  const told = notify.filter((name) => !removed.includes(name)).join(', ') || byEvent;
  return `${told} (${removed.join(', ')} ${removed.length === 1 ? 'was' : 'were'} removed)`;
}
