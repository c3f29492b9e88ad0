import { valueAt } from '../jobs/payload-path.ts';
import { cleanText } from '../text/clean-text.ts';
import type { RoleMapping } from './oidc-options.ts';

/** What a provider says about a person. */
export type Claims = Readonly<Record<string, unknown>>;

const NAME_LENGTH = 100;

/** Names a mapping's condition. A session stores these names, and not the role, so a changed mapping applies to it. */
export function conditionOf({ claim, value }: RoleMapping): string {
  return JSON.stringify([claim, String(value)]);
}

/** The conditions of the mappings that the claims meet. */
export function conditionsMet(claims: Claims, mappings: readonly RoleMapping[]): string[] {
  return mappings
    .filter(({ claim, value }) =>
      [claimAt(claims, claim)].flat().some((given) => isScalar(given) && String(given) === String(value)),
    )
    .map(conditionOf);
}

/** The name that the panel and the audit log show. */
export function nameIn(claims: Claims): string {
  const names = ['email', 'preferred_username', 'sub'].map((claim) => claimAt(claims, claim));
  const name = String(names.find((given) => typeof given === 'string' && given.trim() !== ''));
  return cleanText(name.replace(/[\p{Control}\p{Format}]/gu, '').trim(), NAME_LENGTH);
}

export function claimAt(claims: Claims, name: string): unknown {
  // Some providers let people enter any address.
  if (name === 'email' && String(claims.email_verified) === 'false') return undefined;
  // A claim's own name may have dots, as a URL does.
  return Object.hasOwn(claims, name) ? claims[name] : valueAt(claims, name);
}

function isScalar(value: unknown): boolean {
  return ['string', 'number', 'boolean'].includes(typeof value);
}
