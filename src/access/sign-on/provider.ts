import * as client from 'openid-client';
import { type Claims, claimAt } from '../../core/access/map-claims.ts';
import type { OidcOptions } from '../../core/access/oidc-options.ts';

// The code flow with PKCE. This file is loaded at the first single sign-on.

/** The secrets of one login, which its browser holds until the provider sends it back. */
export interface Login {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

const TIMEOUT_SECONDS = 10;

/** The provider's page at which this login continues. */
export async function authorizationUrl(options: OidcOptions, redirectUri: string, login: Login): Promise<URL> {
  return client.buildAuthorizationUrl(await discover(options), {
    redirect_uri: redirectUri,
    scope: [...new Set(['openid', ...(options.scopes ?? ['email', 'profile'])])].join(' '),
    state: login.state,
    nonce: login.nonce,
    code_challenge: await client.calculatePKCECodeChallenge(login.verifier),
    code_challenge_method: 'S256',
  });
}

/** Exchanges the code in `callback` for the person's claims, and checks the ID token. */
export async function fetchClaims(options: OidcOptions, callback: URL, login: Login): Promise<Claims> {
  const config = await discover(options);
  const tokens = await client.authorizationCodeGrant(config, callback, {
    expectedState: login.state,
    expectedNonce: login.nonce,
    pkceCodeVerifier: login.verifier,
  });
  const claims = tokens.claims() as client.IDToken;
  // A provider may give some claims only at its UserInfo endpoint.
  const needed = ['email', ...options.roles.map(({ claim }) => claim)];
  if (!config.serverMetadata().userinfo_endpoint || needed.every((name) => claimAt(claims, name) !== undefined))
    return claims;
  return { ...(await client.fetchUserInfo(config, tokens.access_token, claims.sub)), ...claims };
}

/** Nothing is cached. Sign-ins are rare, and one that follows a change of the provider's keys must find the new ones. */
function discover({ issuer, clientId, clientSecret }: OidcOptions): Promise<client.Configuration> {
  const authenticate: client.ClientAuth = (server, ...rest) => {
    const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (takesPost ? client.ClientSecretPost : client.ClientSecretBasic)(clientSecret)(server, ...rest);
  };
  const url = new URL(issuer);
  return client.discovery(url, clientId, undefined, authenticate, {
    timeout: TIMEOUT_SECONDS,
    execute: [client.enableNonRepudiationChecks, ...(url.protocol === 'http:' ? [client.allowInsecureRequests] : [])],
  });
}
