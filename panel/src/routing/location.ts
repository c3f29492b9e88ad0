import { useMemo, useSyncExternalStore } from 'react';

// The panel's place is kept in the URL's hash, so that it needs nothing of the server under any mount path.

export interface Place {
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
}

/** `?a=1`, without the values that are empty; or nothing. */
export function queryString(query: unknown): string {
  const given = Object.entries(query ?? {}).filter(
    ([, value]) => value !== undefined && value !== null && value !== '',
  );
  return given.length === 0 ? '' : `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** A link within the panel. It escapes the segments: `href(['queues', 'a/b'], { status: 'queued' })`. */
export function href(segments: readonly string[], query?: object): string {
  return `#/${segments.map(encodeURIComponent).join('/')}${queryString(query)}`;
}

export function navigate(to: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', to);
  // Told at once, so that an input which shows a part of the URL never lags behind.
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function readPlace(hash: string = location.hash): Place {
  const [path, ...query] = hash.slice(1).split('?');
  const values = [...new URLSearchParams(query.join('?'))].filter(([, value]) => value !== '');
  return { path: path || '/', query: Object.fromEntries(values) };
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

export function usePlace(): Place {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => readPlace(hash), [hash]);
}

/** What stands for `:id` in the pattern (empty if it has none), or null when the path does not match. */
export function matchPath(pattern: string, path: string): string | null {
  const match = new RegExp(`^${pattern.replace(':id', '([^/]+)')}$`).exec(path);
  try {
    return match && decodeURIComponent(match[1] ?? '');
  } catch {
    return null;
  }
}
