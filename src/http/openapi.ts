import { OpenAPIRegistry, OpenApiGeneratorV31, type RouteConfig } from '@asteasolutions/zod-to-openapi';
import { z } from 'zod';
import { errorSchema } from './respond.ts';
import type { Route } from './route.ts';

/** The OpenAPI document as JSON text, made from the same schemas that validate requests. */
export function describeApi(routes: readonly Route[]): string {
  const registry = new OpenAPIRegistry();
  registry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  registry.registerComponent('securitySchemes', 'writeKey', { type: 'http', scheme: 'basic' });
  for (const route of routes) registry.registerPath(describeRoute(route));
  const document = new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: { title: 'Reprise', version: '1', description: 'A retry queue and dead-letter queue.' },
  });
  return JSON.stringify(document, makePortable);
}

function makePortable(key: string, value: unknown): unknown {
  // JSON Schema has no flags for a pattern, and few languages know JavaScript's Unicode classes.
  if (key === 'pattern' && typeof value === 'string' && value.includes('\\p{')) return undefined;
  // A list in a query is one parameter with commas, where OpenAPI's default is to repeat the parameter.
  if (key === 'parameters' && Array.isArray(value))
    return value.map((item) => (item.in === 'query' ? { ...item, explode: false } : item));
  return value;
}

function describeAccess(role: Route['role']): Pick<RouteConfig, 'description' | 'security'> {
  if (role === 'open') return { security: [] };
  if (role === 'writeKey')
    return {
      description: "Needs a pipeline's write key: the Basic user name, or writeKey in the body.",
      security: [{ writeKey: [] }],
    };
  return {
    description: role === 'any' ? 'Any role may call it.' : `Needs the role ${role}.`,
    security: [{ token: [] }],
  };
}

function describeRoute({
  method,
  path,
  aliases,
  summary,
  role,
  status = 200,
  query,
  headers,
  body,
  rawBody,
  response,
}: Route): RouteConfig {
  const params = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]);
  const bodies = Object.entries(rawBody ?? (body ? { 'application/json': body } : {}));
  const content = Object.fromEntries(bodies.map(([type, schema]) => [type, { schema }]));
  // A missing body is read as an empty object, so a body is required only if the schema refuses an empty object.
  const required = !body?.safeParse({}).success;
  // A route that answers with text chooses its own type.
  const replyType = response instanceof z.ZodString ? '*/*' : 'application/json';
  const access = describeAccess(role);
  return {
    method,
    path,
    summary,
    operationId: `${method}${path.replace(/^\/v1/, '').replace(/\W+(\w?)/g, (_, start: string) => start.toUpperCase())}`,
    ...access,
    ...(aliases && { description: `${access.description} It also answers at ${aliases.join(', ')}.` }),
    request: {
      params: z.object(Object.fromEntries(params)),
      query,
      headers,
      body: bodies.length > 0 ? { required, content } : undefined,
    },
    responses: {
      [status]: { description: 'Success', content: { [replyType]: { schema: response } } },
      default: {
        description: 'The request was refused, or the server failed',
        content: { 'application/json': { schema: errorSchema } },
      },
    },
  };
}
