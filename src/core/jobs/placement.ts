import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { exactText } from '../name.ts';
import { RepriseError } from '../reprise-error.ts';
import { describeIssues } from '../validate.ts';
import { identifierAt, valueAt } from './payload-path.ts';

/** A job's group and order key. They are decided when the job is added, and never change. */
export interface Placement {
  readonly group: string | null;
  readonly orderKey: string | null;
}

/** A group or an order key as users give it. A number means the same as its text. */
export type PlacementValue = string | number | bigint;

/** The dotted payload paths from which a queue takes the group and the order key of a job that is added without them. */
export interface PlacementPaths {
  readonly group: string | null;
  readonly orderKey: string | null;
}

export const NO_PLACEMENT: Placement = { group: null, orderKey: null };

/** The text of a group or an order key. */
export const placementTextSchema: z.ZodString = exactText(LIMITS.nameLength);

export const placementValueSchema: z.ZodType<string, PlacementValue> = z
  .custom<PlacementValue>(
    (value) => typeof value === 'string' || typeof value === 'bigint' || Number.isFinite(value),
    'must be a string or a number',
  )
  .transform(String)
  .pipe(placementTextSchema);

/** A group or an order key in a request, where a number must be one that JSON keeps exactly. */
export const writtenPlacementSchema: z.ZodType<string, string | number> = z
  .union([z.string(), z.int()], { error: 'must be a string or a whole number' })
  .transform(String)
  .pipe(placementTextSchema);

/** The fields with which a job or an entry shows its placement. */
export const placementShape = {
  group: z.string().nullable().describe('The tenant that it belongs to'),
  orderKey: z.string().nullable(),
};

export const placementFilterShape = {
  group: writtenPlacementSchema.optional(),
  orderKey: writtenPlacementSchema.optional(),
};

/** Decides a job's placement. A value that is `given` comes first, and a path that the payload lacks gives none. */
export function placementOf(
  payloadText: string,
  given: { readonly group?: string | undefined; readonly orderKey?: string | undefined },
  paths: PlacementPaths,
  label: string,
): Placement {
  let payload: unknown;
  const read = (path: string | null, subject: string): string | null => {
    if (path === null) return null;
    payload ??= JSON.parse(payloadText);
    const value = identifierAt(payload, path, payloadText) ?? valueAt(payload, path) ?? null;
    if (value === null) return null;
    const parsed = (typeof value === 'string' ? placementTextSchema : placementValueSchema).safeParse(value);
    if (parsed.success) return parsed.data;
    const problem = describeIssues(parsed.error.issues);
    throw new RepriseError('invalid_payload', `The ${label} has a bad ${subject}: ${path} ${problem}.`);
  };
  return {
    group: given.group ?? read(paths.group, 'group'),
    orderKey: given.orderKey ?? read(paths.orderKey, 'order key'),
  };
}

/**
 * The placement of a payload whose sender cannot be refused. A bad value counts as none, and the other is kept, so that a
 * bad order key does not take a job past its group's pause and limits.
 */
export function lenientPlacementOf(payloadText: string, paths: PlacementPaths | null): Placement {
  const read = (field: keyof Placement): string | null => {
    try {
      return paths && placementOf(payloadText, {}, { ...NO_PLACEMENT, [field]: paths[field] }, 'payload')[field];
    } catch {
      return null;
    }
  };
  return { group: read('group'), orderKey: read('orderKey') };
}

export function isPlaced({ group, orderKey }: Placement): boolean {
  return group !== null || orderKey !== null;
}
