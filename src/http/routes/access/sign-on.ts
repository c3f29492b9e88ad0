import { parse, serialize } from 'hono/utils/cookie';
import { z } from 'zod';
import { CALLBACK_PATH, SIGN_ON_PATH, type SignOn } from '../../../access/sign-on/sign-on.ts';
import type { SignOnFailure } from '../../../core/access/sign-on-failures.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { strict } from '../../../core/validate.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { withCookies } from '../../cookies.ts';
import { type Call, type Route, route } from '../../route.ts';

/** How long someone may take at the provider. */
const LOGIN_SECONDS = 900;
/** A longer page would not fit in a cookie, so the login ends on the first page of the panel. */
const PAGE_LENGTH = 1000;

export const signOnRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: SIGN_ON_PATH,
    summary: 'Start single sign-on, by sending the browser to the provider',
    role: 'open',
    needsAccounts: true,
    status: 303,
    query: strict({ page: z.string().optional().describe("The panel's page to come back to, such as /queues") }),
    response: z.string(),
    async run(call) {
      const signOn = signOnOf(call);
      const started = await signOn.start();
      if (typeof started === 'string') return showFailure(signOn, started);
      const { state, nonce, verifier } = started.login;
      const { page = '/' } = call.query;
      const value = `${nonce}.${verifier}.${encodeURIComponent(page).length > PAGE_LENGTH ? '/' : page}`;
      return withLoginCookie(signOn, redirect(started.url), state, value);
    },
  }),
  route({
    method: 'get',
    path: CALLBACK_PATH,
    summary: 'Where the provider sends the browser back, to finish single sign-on',
    role: 'open',
    needsAccounts: true,
    status: 303,
    // Providers add parameters of their own.
    query: z.object({ state: z.string().optional(), code: z.string().optional() }),
    response: z.string(),
    async run(call) {
      const { reprise, request } = call;
      const signOn = signOnOf(call);
      const { state = '' } = call.query;
      const held = parse(request.headers.get('cookie') ?? '')[cookieName(state)];
      const [, nonce, verifier, page] = /^(\w+)\.(\w+)\.(.*)$/s.exec(held ?? '') ?? [];
      if (!nonce || !verifier) return showFailure(signOn, 'stale');
      const finished = await reprise[INSIDE].engine.calls.during(() =>
        signOn.finish({ state, nonce, verifier }, new URL(request.url).searchParams),
      );
      const response =
        typeof finished === 'string'
          ? showFailure(signOn, finished)
          : withCookies(reprise, new Request(signOn.panelUrl), showPage(signOn, page), finished);
      return withLoginCookie(signOn, response, state, '');
    },
  }),
];

function signOnOf({ signOn }: Call): SignOn {
  if (signOn) return signOn;
  throw new RepriseError('not_found', 'Single sign-on is not set up. It needs the option oidc.');
}

/** Each login has its own cookie, so that several tabs can sign in at once. */
function cookieName(state: string): string {
  return `reprise_login_${state}`;
}

/** The provider sends the browser back from another site, so this cookie cannot be `SameSite=Strict`. */
function withLoginCookie({ panelUrl }: SignOn, response: Response, state: string, value: string): Response {
  const [secure, maxAge] = [/^https:/i.test(panelUrl), value === '' ? 0 : LOGIN_SECONDS];
  const cookie = serialize(cookieName(state), value, { httpOnly: true, sameSite: 'Lax', secure, maxAge });
  response.headers.append('set-cookie', cookie);
  return response;
}

function showFailure(signOn: SignOn, failure: SignOnFailure): Response {
  return showPage(signOn, `/sign-on/${failure}`);
}

/** The page is only the URL's fragment, so it cannot lead to another site. */
function showPage({ panelUrl }: SignOn, page = '/'): Response {
  return redirect(new URL(`${panelUrl}/#${page}`));
}

function redirect({ href }: URL): Response {
  return new Response(null, { status: 303, headers: { location: href, 'cache-control': 'no-store' } });
}
