import type { StandardSchemaV1 } from '@standard-schema/spec';
import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { RepriseError } from './reprise-error.ts';
import { cleanText } from './text/clean-text.ts';

/** How many of a validator's issues an error names. */
export const MOST_ISSUES = 5;

/** For each unsupported key that users are likely to try, a sentence that explains why it is refused. */
export type Refusals = ReadonlyMap<string, string>;

/** The `refusals` that each schema from `strict` was made with, so that a derived schema can reuse them. */
export const refusalsOf = new WeakMap<z.ZodType, Refusals>();

/** An object schema that refuses unknown keys, and names the valid key that was probably meant. */
export function strict<Shape extends z.ZodRawShape>(
  shape: Shape,
  refusals?: Refusals,
): z.ZodObject<Shape, z.core.$strict> {
  const schema = z.strictObject(shape, {
    error: (issue) => {
      if (issue.code !== 'unrecognized_keys') return undefined;
      const key = cleanText(issue.keys[0] ?? '', 80);
      return `unknown name "${key}". ${refusals?.get(key) ?? suggest(key, Object.keys(shape))}`;
    },
  });
  if (refusals) refusalsOf.set(schema, refusals);
  return schema;
}

/**
 * The schema of an option that is true, false or a set of options. It is not a union, because the errors of a union
 * would not say which option is wrong.
 */
export function flagOrOptions<Options>(options: z.ZodType<Options>): z.ZodType<boolean | Options> {
  return z.unknown().transform((value, context) => {
    if (typeof value === 'boolean') return value;
    const parsed = options.safeParse(value);
    if (typeof value !== 'object' || value === null) context.addIssue('must be true, false or a set of options');
    else for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
    return parsed.data ?? z.NEVER;
  });
}

/** The schema of an option that is a function. */
export function functionSchema<Type>(message = 'must be a function'): z.ZodType<Type, Type> {
  return z.custom<Type>((value) => typeof value === 'function', message);
}

/** A sentence that points from a wrong name to the right ones. */
export function suggest(wrong: string, names: readonly string[]): string {
  if (names.length === 0) return 'None is accepted here.';
  const similar = similarName(wrong, names);
  return similar === undefined ? `Use one of: ${names.slice(0, 25).join(', ')}.` : `Did you mean "${similar}"?`;
}

/** The name that `wrong` is probably a mistyping of, if there is one. */
export function similarName(wrong: string, names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  const nearest = closest(wrong, names);
  return distance(wrong, nearest) <= Math.max(2, nearest.length / 3) ? nearest : undefined;
}

/** One problem as "path: what is wrong". */
export function describeIssue(path: readonly PropertyKey[], message: string): string {
  return path.length === 0 ? message : `${path.map(String).join('.')}: ${message}`;
}

/** The first few of any validator's issues, in one line. */
export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  const keyOf = (part: PropertyKey | StandardSchemaV1.PathSegment): PropertyKey =>
    typeof part === 'object' ? part.key : part;
  return issues
    .slice(0, MOST_ISSUES)
    .map(({ path = [], message }) => describeIssue(path.map(keyOf), message))
    .join('; ');
}

/** An error map that says so when a value is missing. A schema's own message comes first. */
export function sayRequired({ code, input }: z.core.$ZodRawIssue): string | undefined {
  return code === 'invalid_type' && input === undefined ? 'is required' : undefined;
}

/** Parses `value`, or throws an error that says what is wrong with `subject`. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, subject: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  // Parse again with the error map. Passing it on the first parse would allocate memory for every valid value.
  const { issues } = schema.safeParse(value, { error: sayRequired }).error ?? parsed.error;
  throw new RepriseError('invalid_input', `Invalid ${subject}: ${describeIssues(issues)}`, {
    details: { issues: issues.slice(0, MOST_ISSUES).map(({ path, message }) => ({ path: path.map(String), message })) },
  });
}
