import { z } from 'zod';
import { refusalsOf, strict } from '../core/validate.ts';

// The library uses camelCase and the HTTP API uses snake_case. These functions convert schemas and values between the
// two, so that each is written only once.

/** Fields that hold users' own data, whose keys must stay as they are. */
export const OPAQUE: ReadonlySet<string> = new Set([
  'payload',
  'patch',
  'before',
  'after',
  'result',
  'progress',
  'state',
  'headers',
  'properties',
]);

const MOST_NAMES = 1000;

function memoized(rename: (name: string) => string): (name: string) => string {
  const known = new Map<string, string>();
  return (name) => {
    let renamed = known.get(name);
    if (renamed === undefined) {
      if (known.size >= MOST_NAMES) known.clear();
      renamed = rename(name);
      known.set(name, renamed);
    }
    return renamed;
  };
}

export const toSnake: (name: string) => string = memoized((name) =>
  name.replace(/[A-Z]|(?<=[a-z]{2})(?!64)\d/g, (start) => `_${start.toLowerCase()}`),
);
const toCamel = memoized((name) => name.replace(/_([a-z\d])/g, (_, start: string) => start.toUpperCase()));

function renameKeys(value: unknown, rename: (name: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, rename));
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  const renamed: Record<string, unknown> = {};
  for (const key of Object.keys(value)) {
    const item = (value as Record<string, unknown>)[key];
    renamed[rename(key)] =
      typeof item !== 'object' || item === null || OPAQUE.has(key) ? item : renameKeys(item, rename);
  }
  return renamed;
}

export function snakeValue(value: unknown): unknown {
  return renameKeys(value, toSnake);
}

export function camelValue(value: unknown): unknown {
  return renameKeys(value, toCamel);
}

/** The same schema with snake_case keys at every level. */
export function snakeSchema(schema: z.ZodType): z.ZodType {
  const renamed = rebuild(schema);
  return schema.description && renamed !== schema ? renamed.describe(schema.description) : renamed;
}

function rebuild(schema: z.ZodType): z.ZodType {
  if (schema instanceof z.ZodObject) {
    const shape = Object.fromEntries(
      Object.entries(schema.shape).map(([key, field]) => [toSnake(key), snakeSchema(field)]),
    );
    return schema.def.catchall ? strict(shape, refusalsOf.get(schema)) : z.object(shape);
  }
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault) {
    return z.core.clone<z.ZodType>(schema, {
      ...schema.def,
      innerType: snakeSchema(schema.def.innerType as z.ZodType),
    } as never);
  }
  if (schema instanceof z.ZodArray)
    return schema.clone({ ...schema.def, element: snakeSchema(schema.element as z.ZodType) });
  if (schema instanceof z.ZodUnion) {
    return schema.clone({ ...schema.def, options: schema.options.map((option) => snakeSchema(option as z.ZodType)) });
  }
  return schema;
}
