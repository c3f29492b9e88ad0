import type { Dialect } from '../driver.ts';

export function scopes({ integer }: Dialect): string[] {
  return [
    // A scope is a JSON object. The empty one reaches everything.
    `alter table reprise_users add column scope text not null default '{}'`,
    `alter table reprise_tokens add column scope text not null default '{}'`,
    `alter table reprise_tokens add column expires_at ${integer}`,
    // The JSON list of all the queues that a record tells of. If it is null, no caller with a scope sees the record.
    'alter table reprise_audit add column queues text',
  ];
}
