import type { z } from 'zod';
import { strict } from '../core/validate.ts';
import type { Dlq } from '../dlq/dlq.ts';
import type { Reprise } from '../library/reprise.ts';
import type { Incoming } from './read-body.ts';
import { snakeSchema } from './snake-case.ts';

/** What a route is given. `query` and `body` have been validated, and are camelCase again. */
export interface Call<Query = unknown, Body = unknown> extends Incoming {
  readonly reprise: Reprise;
  /** Acts in the caller's name. */
  readonly dlq: Dlq;
  readonly param: (name: string) => string;
  readonly query: Query;
  readonly body: Body;
}

interface Description {
  readonly method: 'get' | 'post' | 'delete';
  /** With parameters in braces. */
  readonly path: string;
  readonly summary: string;
  /** Whether it answers without a token. */
  readonly open?: boolean;
  readonly status?: 200 | 202;
  readonly response: z.ZodType;
  readonly headers?: z.ZodObject;
  /** For a route that reads the body itself, as it must keep a payload's bytes: its schema by media type. */
  readonly rawBody?: Readonly<Record<string, z.ZodType>>;
}

/** One endpoint. The router, the validation and the OpenAPI document are all made from these. */
export interface Route extends Description {
  readonly query: z.ZodObject;
  readonly body: z.ZodType | undefined;
  /** Gives a library value, which is sent as snake_case JSON, or a whole response. */
  run(call: Call): Promise<object>;
}

/** Makes a route from the library's own camelCase schemas. */
export function route<Query extends z.ZodObject, Body extends z.ZodObject>(
  definition: Description & {
    query?: Query;
    body?: Body;
    run(call: Call<z.output<Query>, z.output<Body>>): Promise<object>;
  },
): Route {
  return {
    ...definition,
    query: snakeSchema(definition.query ?? strict({})) as z.ZodObject,
    body: definition.body && snakeSchema(definition.body),
    response: snakeSchema(definition.response),
    run: definition.run as Route['run'],
  };
}
