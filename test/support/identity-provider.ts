import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider from 'oidc-provider';
import { onTestFinished } from 'vitest';

export const CLIENT = { clientId: 'reprise', clientSecret: 'the-secret_of.the client' };

const PEOPLE: Record<string, object> = {
  ada: { email: 'ada@shop.example', email_verified: true, groups: ['staff', 'platform'] },
  bill: { email: 'bill@shop.example', email_verified: true, groups: ['billing'] },
  eve: { email: 'olga@shop.example', email_verified: false, groups: ['platform-interns'] },
};

/** A real provider at `localhost`, which a browser takes for another site than 127.0.0.1. Its page has a link for each person. */
export async function startIdentityProvider(redirectUri: string) {
  let listener: RequestListener;
  const server = createServer((request, response) => listener(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  const issuer = `http://localhost:${(server.address() as AddressInfo).port}`;

  /** Starts afresh, with a new signing key in place of the old one. */
  function rotateKeys() {
    const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
    const provider = new Provider(issuer, {
      clients: [{ client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: [redirectUri] }],
      jwks: { keys: [{ ...key, kid: randomUUID() }] },
      cookies: { keys: [randomUUID()] },
      claims: { email: ['email', 'email_verified'], profile: ['groups'] },
      pkce: { required: () => true },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_: unknown, sub: string) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE[sub] }) }),
    });
    const serve = provider.callback();
    listener = async (request, response) => {
      const { pathname, searchParams } = new URL(request.url ?? '', issuer);
      if (pathname === '/favicon.ico') return response.end();
      if (!pathname.startsWith('/interaction/')) return serve(request, response);
      const accountId = searchParams.get('as');
      const links = [...Object.keys(PEOPLE), 'cancel'].map((name) => `<p><a href="?as=${name}">${name}</a>`);
      if (!accountId) return response.setHeader('content-type', 'text/html').end(links.join(''));
      if (accountId === 'cancel') return provider.interactionFinished(request, response, { error: 'access_denied' });
      const grant = new provider.Grant({ accountId, clientId: CLIENT.clientId });
      grant.addOIDCScope('openid email profile');
      await provider.interactionFinished(request, response, {
        login: { accountId },
        consent: { grantId: await grant.save() },
      });
    };
  }
  rotateKeys();
  return { issuer, rotateKeys, close };
}
