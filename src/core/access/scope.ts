import { z } from 'zod';
import { type PlacementValue, writtenPlacementSchema } from '../jobs/placement.ts';
import { nameSchema } from '../name.ts';
import { isChannelQueue } from '../notifications/channel-queue.ts';

/** The part of an installation that a caller can reach. With neither field, it is all of it. */
export interface Scope {
  /** Names of queues, in which `*` stands for any text. */
  readonly queues?: readonly string[] | undefined;
  /** Allows only searching, reading and replaying this group's entries. */
  readonly group?: string | undefined;
}

/** A scope as users give it. */
export interface ScopeInput extends Pick<Scope, 'queues'> {
  /** Allows only searching, reading and replaying this group's entries. */
  readonly group?: Exclude<PlacementValue, bigint>;
}

const MOST_PATTERNS = 100;

export const queuePatternsSchema = z
  .array(nameSchema, 'must be a list of queue names, such as ["billing-*"]')
  .min(1, 'must name at least one queue')
  .max(MOST_PATTERNS)
  .readonly();

/** The fields with which a token, a user, a sign-on mapping or `authorize` gives a scope. */
export const scopeShape = {
  queues: queuePatternsSchema.optional().describe('The only queues that it can reach. In a name, * is any text'),
  group: writtenPlacementSchema
    .optional()
    .describe("Allows only searching, reading and replaying this group's entries"),
};

/** Takes the scope from an account, a caller or a mapping. A field that is null or undefined is left out. */
export function scopeOf({ queues, group }: { readonly [Key in keyof Scope]?: Scope[Key] | null }): Scope {
  return { ...(queues && { queues }), ...(typeof group === 'string' && { group }) };
}

export function isScoped({ queues, group }: Scope): boolean {
  return queues !== undefined || group !== undefined;
}

/** A channel's queue is in no scope, because one notification can tell of any number of queues. */
export function includesQueue(scope: Scope, queue: string): boolean {
  if (!isScoped(scope)) return true;
  return !isChannelQueue(queue) && (scope.queues?.some((pattern) => matches(pattern, queue)) ?? true);
}

export function includesJob(scope: Scope, job: { readonly queue: string; readonly group: string | null }): boolean {
  return includesQueue(scope, job.queue) && (scope.group === undefined || scope.group === job.group);
}

/** A scope in words, such as `billing-*, mail (group 42)`. */
export function describeScope({ queues, group }: Scope): string {
  return `${queues?.join(', ') ?? 'all queues'}${group === undefined ? '' : ` (group ${group})`}`;
}

function matches(pattern: string, name: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return name.length - last.length >= from && name.endsWith(last);
}
