import { RepriseError } from '../core/reprise-error.ts';

/**
 * Protects against cross-site request forgery: throws if a page of another origin made a browser send this write. A
 * page cannot set or remove the Sec-Fetch-Site and Origin headers, so a request with neither did not come from a
 * browser.
 */
export function refuseCrossSite(request: Request): void {
  const { method, headers } = request;
  if (method === 'GET' || method === 'HEAD') return;
  const site = headers.get('sec-fetch-site');
  const origin = headers.get('origin');
  if (site === 'same-origin' || site === 'none' || (site === null && origin === null)) return;
  // Over plain HTTP, a browser sends only Origin.
  if (site === null && origin !== null && URL.canParse(origin) && isOwnOrigin(new URL(origin), request)) return;
  throw new RepriseError(
    'cross_site',
    'A request from another site may not change anything. Behind a proxy, pass on the Host or X-Forwarded-Host header.',
  );
}

function isOwnOrigin(origin: URL, { headers, url }: Request): boolean {
  const hosts = [new URL(url).host, headers.get('x-forwarded-host')?.split(',')[0]?.trim()];
  if (hosts.includes(origin.host)) return true;
  // Some proxies forward the host without its port, so the panel looks like a page on another port. A JSON request is
  // still safe to accept: a page on another port could send one only after a CORS preflight, which these routes never
  // allow.
  return hosts.includes(origin.hostname) && /^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '');
}
