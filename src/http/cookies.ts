import { parse, serialize } from 'hono/utils/cookie';
import { type Cookies, KEPT_EXPIRED_MS, LIFETIMES_MS } from '../access/sessions.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import type { CookieKind } from '../store/queries/access/cookies.ts';

export function readCookies(reprise: Reprise, request: Request): Cookies {
  const all = parse(request.headers.get('cookie') ?? '');
  return { session: all[nameOf(reprise, 'session')], device: all[nameOf(reprise, 'device')] };
}

/**
 * Adds cookies to the response; an empty one is deleted. They name no path, so a browser keeps them for the folder of
 * the request: `/v1` under whatever path it sees, even one that a proxy strips. Only a route right under `/v1` may set them.
 */
export function withCookies(reprise: Reprise, request: Request, response: Response, cookies: Cookies): Response {
  for (const [kind, value] of Object.entries(cookies) as [CookieKind, string][]) {
    // The server decides when a session expires. The browser keeps its cookie longer, to be told that it has.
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

/** Forging these headers only makes the sender's own cookie stricter, so no proxy has to be named as trusted. */
function isHttps({ url, headers }: Request): boolean {
  return [url, headers.get('origin'), headers.get('x-forwarded-proto')].some((text) => /^https\b/i.test(text ?? ''));
}
