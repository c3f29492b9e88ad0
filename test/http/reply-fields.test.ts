import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { exportFilterSchema } from '../../src/core/dlq/filter.ts';
import { type FieldRule, filterForViewer } from '../../src/http/filter-for-viewer.ts';
import { ROUTES } from '../../src/http/routes/index.ts';
import { camelValue, snakeSchema, snakeValue } from '../../src/http/snake-case.ts';
import { allowedOn } from '../support/route-roles.ts';
import { startApi } from '../support/start-api.ts';

const camelName = (name: string) => Object.keys(camelValue({ [name]: 0 }) as object)[0] as string;

/** The schemas that a value may have, once options, lists and unions are taken apart. */
function alternativesOf(schema: z.core.$ZodType): z.core.$ZodType[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(alternativesOf);
  if (schema instanceof z.ZodArray) return alternativesOf(schema.element);
  if (schema instanceof z.ZodPipe) return alternativesOf(schema.in instanceof z.ZodTransform ? schema.out : schema.in);
  const { def } = schema._zod;
  return 'innerType' in def ? alternativesOf(def.innerType as z.ZodType) : [schema];
}

interface Field {
  path: string[];
  /** Whether its schema leaves open which keys it holds. */
  isFreeForm: boolean;
}

/** Every field of a schema, at any depth. */
function fieldsOf(schema: z.core.$ZodType, above: string[] = []): Field[] {
  return alternativesOf(schema)
    .flatMap((one) => (one instanceof z.ZodObject ? Object.entries(one.shape) : []))
    .flatMap(([name, declared]) => {
      // A stored filter is described as any object, but it has been checked against this schema.
      const field = name === 'filter' ? snakeSchema(exportFilterSchema) : declared;
      const path = [...above, camelName(name)];
      return [{ path, isFreeForm: alternativesOf(field).some(isFreeForm) }, ...fieldsOf(field, path)];
    });
}

function isFreeForm(schema: z.core.$ZodType) {
  if (schema instanceof z.ZodObject)
    return Boolean(schema.def.catchall && schema.def.catchall._zod.def.type !== 'never');
  return !['string', 'number', 'boolean', 'date', 'enum', 'literal', 'null'].includes(schema._zod.def.type);
}

function isDecided(rule: FieldRule | undefined, [name, ...rest]: string[]): boolean {
  if (rule === undefined) return false;
  if (name === undefined) return true;
  return typeof rule === 'string' ? rule !== 'shown' : isDecided(rule[name], rest);
}

const undecided = (schema: z.ZodType, rules: FieldRule | undefined) =>
  fieldsOf(schema)
    .filter(({ path }) => !isDecided(rules, path))
    .map(({ path }) => path.join('.'));

describe("a viewer's filter", () => {
  const routes = ROUTES.filter((route) => allowedOn(route).includes('viewer') && route.role !== 'open');

  test.each(routes)('lists every field of $method $path as shown or as hidden', ({ response, viewerFields }) => {
    expect(undecided(response, viewerFields), 'Add these to src/http/viewer-fields.ts').toEqual([]);
  });

  test('hides a new field at any depth, and the check of the schemas names that field', () => {
    const rules = { id: 'shown', error: 'shown', steps: { name: 'shown' } } as const;
    const text = z.string();
    const schema = z.object({
      id: text,
      name: text,
      error: z.object({ body: text }).nullable(),
      steps: z.array(z.object({ name: text, input: text })),
    });
    const reply = { id: 'a', name: 'private', error: { body: 'private' }, steps: [{ name: 'b', input: 'private' }] };
    expect(filterForViewer(reply, rules)).toEqual({ id: 'a', error: {}, steps: [{ name: 'b' }] });
    expect(undecided(schema, rules)).toEqual(['name', 'error.body', 'steps.input']);
  });
});

describe('the conversion between camelCase and snake_case', () => {
  const own = { orderId: 1, order_id: 2, Line10: [{ unitPrice: 3, unit_price: 4 }] };

  test('leaves alone the keys inside every field that can hold any object', () => {
    // Events are passed on as text, and are never converted.
    const schemas = ROUTES.filter(({ role }) => role !== 'writeKey').flatMap(({ query, body, rawBody, response }) => [
      query,
      response,
      ...(body ? [body] : []),
      ...Object.values(rawBody ?? {}),
    ]);
    const fields = schemas.flatMap((schema) => fieldsOf(schema)).filter((field) => field.isFreeForm);
    const names = new Set(fields.map(({ path }) => path.at(-1) as string));
    expect([...names]).toEqual(expect.arrayContaining(['payload', 'result']));
    for (const name of names)
      for (const convert of [snakeValue, camelValue])
        expect(Object.values(convert({ [name]: own }) as object), name).toEqual([own]);
  });

  test("keeps the keys of a job's payload and result, and of a schedule's payload", async () => {
    const api = await startApi();
    api.orders.work((job) => job.payload);
    const { id } = (await api.post('/v1/queues/orders/jobs', own)).json;
    await api.reprise.drain();
    const job = (await api.get(`/v1/admin/jobs/${id}`)).json;
    const schedule = { name: 'daily', queue: 'orders', cron: '@daily', payload: own };
    const created = (await api.post('/v1/admin/schedules', schedule)).json;
    expect([job.payload, job.result, job.history[0].result, created.payload]).toEqual([own, own, own, own]);
  });
});
