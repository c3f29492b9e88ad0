/** A number with its thousands marked: "50,000". */
export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

/** A number with its noun: "1 attempt", "50,000 attempts". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** "1 entry", "1,200 entries". */
export function countEntries(count: number): string {
  return counted(count, 'entry', 'entries');
}
