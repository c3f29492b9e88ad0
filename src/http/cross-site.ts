import { RepriseError } from '../core/reprise-error.ts';

/**
 * Throws if a page of another origin made a browser send this write, with whatever cookies it holds. A page cannot set
 * or drop these headers, so a request with neither is a program's.
 */
export function refuseCrossSite({ method, headers, url }: Request): void {
  if (method === 'GET' || method === 'HEAD') return;
  const site = headers.get('sec-fetch-site');
  const origin = headers.get('origin');
  if (site === 'same-origin' || site === 'none' || (site === null && origin === null)) return;
  // Over plain HTTP, a browser sends only Origin.
  const hosts = [new URL(url).host, headers.get('x-forwarded-host')?.split(',')[0]?.trim()];
  if (site === null && origin !== null && URL.canParse(origin) && hosts.includes(new URL(origin).host)) return;
  throw new RepriseError(
    'cross_site',
    'A request from another site may not change anything. Behind a proxy, pass on the Host or X-Forwarded-Host header.',
  );
}
