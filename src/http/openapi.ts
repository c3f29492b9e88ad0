import { OpenAPIRegistry, OpenApiGeneratorV31, type RouteConfig } from '@asteasolutions/zod-to-openapi';
import { z } from 'zod';
import { errorSchema } from './respond.ts';
import type { Route } from './route.ts';

/** The OpenAPI document, made from the same schemas that validate requests. */
export function describeApi(routes: readonly Route[]): object {
  const registry = new OpenAPIRegistry();
  registry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  for (const route of routes) registry.registerPath(describeRoute(route));
  return new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: { title: 'Reprise', version: '1', description: 'A retry queue and dead-letter queue.' },
  });
}

function describeRoute({
  method,
  path,
  summary,
  open,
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
  return {
    method,
    path,
    summary,
    operationId: `${method}${path.replace(/^\/v1/, '').replace(/\W+(\w?)/g, (_, start: string) => start.toUpperCase())}`,
    security: open ? [] : [{ token: [] }],
    request: {
      params: z.object(Object.fromEntries(params)),
      query,
      headers,
      body: bodies.length > 0 ? { required: rawBody !== undefined, content } : undefined,
    },
    responses: {
      [status]: { description: 'Success', content: { 'application/json': { schema: response } } },
      default: { description: 'A refusal or a fault', content: { 'application/json': { schema: errorSchema } } },
    },
  };
}
