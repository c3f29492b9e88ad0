import sql from 'sql-template-tag';
import type { Store } from '../../store.ts';

/** It steps through the index from one actor to the next, so the number of records plays no part. */
const ALL_ACTORS = sql`
  with recursive actors (actor) as (
    select min(actor) from reprise_audit
    union all
    select (select min(a.actor) from reprise_audit a where a.actor > actors.actor) from actors where actor is not null
  ) select actor from actors where actor is not null`;

/**
 * Finds the actor with exactly this name. If there is none, it finds the actors that match when letter case, a `user:`
 * or `token:` prefix, and an `@host` suffix are ignored.
 */
export async function actorsNamed(store: Store, name: string): Promise<string[]> {
  const actors = (await store.rows<{ actor: string }>({ sql: ALL_ACTORS })).map(({ actor }) => actor);
  if (actors.includes(name)) return [name];
  const wanted = name.toLowerCase();
  return actors.filter((actor) => namesOf(actor.toLowerCase()).includes(wanted));
}

/**
 * The names by which an actor can be searched. The CLI, when it opens a database directly, acts as `user:NAME@HOST`.
 */
function namesOf(actor: string): string[] {
  const name = actor.replace(/^(?:user|token):/, '');
  return [actor, name, name.replace(/@[^@]*$/, '')];
}
