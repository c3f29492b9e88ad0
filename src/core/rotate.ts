/** Rotates a list so that it starts at the item which lies this fraction, from 0 up to 1, of the way along it. */
export function rotate<Item>(items: readonly Item[], fraction: number): Item[] {
  const first = Math.floor(fraction * items.length);
  return [...items.slice(first), ...items.slice(0, first)];
}
