import { hashToken } from '../access/tokens.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import type { Authenticate } from './create-api.ts';

/** Accepts the stored API tokens, and `adminToken` if there is one. */
export function bearerTokens(reprise: Reprise, adminToken: string | undefined): Authenticate {
  const adminHash = adminToken && hashToken(adminToken);
  return async (request) => {
    const token = /^Bearer +(.+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
    if (token === undefined) return null;
    if (adminHash && hashToken(token) === adminHash) return { kind: 'token', name: 'admin', role: 'admin' };
    const stored = await reprise[INSIDE].tokens.verify(token);
    return stored && { kind: 'token', ...stored };
  };
}
