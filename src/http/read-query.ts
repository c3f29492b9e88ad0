import { z } from 'zod';
import { RepriseError } from '../core/reprise-error.ts';

/** A URL's parameters, with numbers and booleans where the schema has them. Only `where` may be repeated. */
export function readQuery(url: string, schema: z.ZodObject): Record<string, unknown> {
  const start = url.indexOf('?');
  const values = new Map<string, unknown>();
  for (const [name, text] of start === -1 ? [] : new URLSearchParams(url.slice(start))) {
    if (name === 'where') {
      values.set(name, [...((values.get(name) as string[] | undefined) ?? []), text]);
      continue;
    }
    if (values.has(name))
      throw new RepriseError('invalid_input', `The parameter "${name.slice(0, 80)}" is given twice.`);
    values.set(name, typed(text, Object.hasOwn(schema.shape, name) ? schema.shape[name] : undefined));
  }
  return Object.fromEntries(values);
}

function typed(text: string, field: unknown): unknown {
  if (field instanceof z.ZodOptional || field instanceof z.ZodDefault) return typed(text, field.unwrap());
  if (field instanceof z.ZodNumber && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (field instanceof z.ZodBoolean && /^(true|false)$/.test(text)) return text === 'true';
  return text;
}
