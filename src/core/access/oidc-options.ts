import { z } from 'zod';
import { exactText } from '../name.ts';
import { strict } from '../validate.ts';
import { roleSchema } from './accounts.ts';
import type { Role } from './role.ts';
import { type ScopeInput, scopeShape } from './scope.ts';

/** Gives a role to everyone whose claim has this value, or is a list that contains it. */
export interface RoleMapping extends ScopeInput {
  /** A claim's name, or a dotted path into one, such as `realm_access.roles`. */
  claim: string;
  value: string | number | boolean;
  role: Role;
}

/** Single sign-on through an OpenID Connect provider. */
export interface OidcOptions {
  /** The provider's issuer, below which it serves `/.well-known/openid-configuration`. */
  issuer: string;
  clientId: string;
  clientSecret: string;
  /** The first mapping that matches decides. Someone who matches none does not get in. */
  roles: readonly RoleMapping[];
  /** What to ask the provider for, beside `openid`. Default: `email` and `profile`. */
  scopes?: readonly string[] | undefined;
}

/** Over plain HTTP, anyone on the network could answer in the provider's place. */
const issuerSchema = z.string().refine((issuer) => {
  const url = URL.parse(issuer);
  if (!url || url.search || url.hash || url.username || url.pathname.includes('/.well-known/')) return false;
  return (
    url.protocol === 'https:' || (url.protocol === 'http:' && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname))
  );
}, 'must be an https:// URL with no query and no /.well-known/ part. Only a provider on this host may use http://');

const text = z.string().min(1, 'must not be empty');

const mappingSchema = strict({
  claim: exactText(500),
  value: z.union([text, z.number(), z.boolean()], 'must be text, a number, true or false'),
  role: roleSchema,
  ...scopeShape,
});

export const oidcSchema: z.ZodType<OidcOptions> = strict({
  issuer: issuerSchema,
  clientId: text,
  clientSecret: text,
  roles: z.array(mappingSchema).min(1, 'must have a mapping, or nobody could sign in'),
  scopes: z.array(z.string().regex(/^[!#-[\]-~]+$/, 'must be one scope, with no spaces')).optional(),
});

export const NEEDS_OIDC = 'can be false only with oidc, or nobody could sign in';
