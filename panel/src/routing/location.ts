import { useMemo, useSyncExternalStore } from 'react';

// The current page is stored in the URL's hash, so the server needs no routes for pages, under any mount path.

/** The parameters that may be given more than once. */
const LISTS = ['where', 'column'] as const;

export interface Place {
  readonly path: string;
  /** The parameters that have one value. */
  readonly query: Readonly<Record<string, string>>;
  readonly lists: Readonly<Record<(typeof LISTS)[number], string[]>>;
}

function isList(name: string): boolean {
  return LISTS.some((list) => list === name);
}

/** Builds a query string such as `?a=1`, leaving out empty values. The result is empty if no value is left. */
export function queryString(query: unknown): string {
  const given = Object.entries(query ?? {})
    .flatMap(([name, value]) => (isList(name) ? [...new Set([value].flat())] : [value]).map((one) => [name, one]))
    .filter(([, value]) => value !== undefined && value !== null && value !== '');
  return given.length === 0 ? '' : `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** A link within the panel. It escapes the segments: `href(['queues', 'a/b'], { status: 'queued' })`. */
export function href(segments: readonly string[], query?: object): string {
  return `#/${segments.map(encodeURIComponent).join('/')}${queryString(query)}`;
}

export function navigate(to: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', to);
  // Listeners are notified immediately, so that an input which shows a part of the URL is never out of date.
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function readPlace(hash: string = location.hash): Place {
  const [path, ...query] = hash.slice(1).split('?');
  const values = [...new URLSearchParams(query.join('?'))].filter(([, value]) => value !== '');
  const listOf = (list: string): string[] => [
    ...new Set(values.flatMap(([name, value]) => (name === list ? value : []))),
  ];
  return {
    path: path || '/',
    query: Object.fromEntries(values.filter(([name]) => !isList(name))),
    lists: { where: listOf('where'), column: listOf('column') },
  };
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

export function usePlace(): Place {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => readPlace(hash), [hash]);
}

/**
 * Returns the value of `:id` in the path, an empty string if the pattern has no `:id`, or null if the path does not
 * match.
 */
export function matchPath(pattern: string, path: string): string | null {
  const match = new RegExp(`^${pattern.replace(':id', '([^/]+)')}$`).exec(path);
  try {
    return match && decodeURIComponent(match[1] ?? '');
  } catch {
    return null;
  }
}
