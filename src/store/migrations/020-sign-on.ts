import type { Dialect } from '../driver.ts';

export function signOn({ integer, clustered }: Dialect): string[] {
  return [
    // The sessions of single sign-on. Their people are not in reprise_users, because the provider manages them.
    `create table reprise_sign_ons (
      hash text primary key,
      state_hash text not null unique,
      issuer text not null,
      name text not null,
      conditions text not null,
      expires_at ${integer} not null
    ) ${clustered}`,
    // A queue's redacted paths. They are not in its definition, which a worker that was not given them would replace.
    `create table reprise_redactions (queue text primary key, paths text not null) ${clustered}`,
  ];
}
