/** The order in which a write takes rows that have a name, so that two writes cannot deadlock on them. */
export function byName(a: { readonly name: string }, b: { readonly name: string }): number {
  return a.name < b.name ? -1 : 1;
}
