/** The kinds of thing that have a public id. The prefix keeps an id from being mistaken for a payload's own. */
type IdKind = 'job' | 'replay' | 'audit' | 'token' | 'user';

export function formatId(kind: IdKind, id: number): string {
  return `${kind}_${id}`;
}

/** The number in a public id, or null when the text is not such an id. */
export function parseId(kind: IdKind, text: string): number | null {
  const match = /^([a-z]+)_([1-9]\d{0,14})$/.exec(text);
  return match?.[1] === kind ? Number(match[2]) : null;
}
