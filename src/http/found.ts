import { RepriseError } from '../core/reprise-error.ts';

/** What a lookup found, or a 404. */
export async function found<Thing>(kind: string, lookup: Promise<Thing | null>): Promise<Thing> {
  const thing = await lookup;
  if (thing === null) throw notFound(kind);
  return thing;
}

export function notFound(kind: string): RepriseError {
  return new RepriseError('not_found', `There is no ${kind} with this id.`);
}
