import { parse, serialize } from 'hono/utils/cookie';
import { type Cookies, KEPT_EXPIRED_MS, LIFETIMES_MS } from '../access/sessions.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import type { CookieKind } from '../store/queries/access/cookies.ts';

export function readCookies(reprise: Reprise, request: Request): Cookies {
  const all = parse(request.headers.get('cookie') ?? '');
  return { session: all[nameOf(reprise, 'session')], device: all[nameOf(reprise, 'device')] };
}

/**
 * Adds cookies to the response. An empty value deletes the cookie. The cookies have no Path attribute, so the browser
 * uses the directory of the request's URL. That is `/v1` with any prefix in front, even a prefix that a proxy strips.
 * For this reason, only a route directly under `/v1` may set cookies.
 */
export function withCookies(reprise: Reprise, request: Request, response: Response, cookies: Cookies): Response {
  for (const [kind, value] of Object.entries(cookies) as [CookieKind, string][]) {
    // The server decides when a session expires. The browser keeps the cookie for longer, so that the server can tell a
    // returning user that the session has expired.
    const maxAge = value === '' ? 0 : (LIFETIMES_MS[kind] + (kind === 'session' ? KEPT_EXPIRED_MS : 0)) / 1000;
    const options = { httpOnly: true, sameSite: 'Strict', secure: isHttps(request), maxAge } as const;
    response.headers.append('set-cookie', serialize(nameOf(reprise, kind), value, options));
  }
  return response;
}

/** A browser shares cookies between ports, so two installations on one host need names of their own. */
function nameOf(reprise: Reprise, kind: CookieKind): string {
  return `reprise_${kind}_${reprise[INSIDE].engine.runtime.installationId}`;
}

/**
 * A client that forges these headers only gets the Secure flag on its own cookie, so the headers can be trusted without
 * a list of known proxies.
 */
function isHttps({ url, headers }: Request): boolean {
  return [url, headers.get('origin'), headers.get('x-forwarded-proto')].some((text) => /^https\b/i.test(text ?? ''));
}
