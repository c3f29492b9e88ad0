import type { z } from 'zod';
import type { Caller } from '../access/caller.ts';
import type { SignOn } from '../access/sign-on/sign-on.ts';
import type { Role } from '../core/access/role.ts';
import { strict } from '../core/validate.ts';
import type { Dlq } from '../dlq/dlq.ts';
import type { Reprise } from '../library/reprise.ts';
import type { Schedules } from '../schedules/schedules.ts';
import type { ViewerFields } from './filter-for-viewer.ts';
import type { Incoming } from './read-chunks.ts';
import type { Redaction } from './redaction/redaction.ts';
import { snakeSchema } from './snake-case.ts';

/** What a route is given. `query` and `body` have been validated, and are camelCase again. */
export interface Call<Query = unknown, Body = unknown> extends Incoming {
  readonly reprise: Reprise;
  /** Who sent the request. On a route that is open or takes a write key, reading `caller`, `actor` or `dlq` throws. */
  readonly caller: Caller;
  /** The caller's name in the audit log. */
  readonly actor: string;
  /** The DLQ's actions, audited under the caller's name and kept within the caller's scope. */
  readonly dlq: Dlq;
  /** The same for schedules. */
  readonly schedules: Schedules;
  /**
   * Present if some queue hides fields from the caller. The request has been checked, and the reply will be redacted.
   * Only a route that reads its own body or makes its own `Response` has to use it.
   */
  readonly redaction: Redaction | undefined;
  /** Present if single sign-on is set up. */
  readonly signOn: SignOn | undefined;
  readonly param: (name: string) => string;
  readonly query: Query;
  readonly body: Body;
}

interface Description {
  readonly method: 'get' | 'post' | 'patch' | 'delete';
  /** The path, with its parameters in braces, such as `/v1/jobs/{id}`. */
  readonly path: string;
  /** Other paths at which it answers. The OpenAPI document names them in its description. */
  readonly aliases?: readonly string[];
  readonly summary: string;
  /**
   * The least role that may call it. `any` takes every role, and `open` needs no credentials. With `writeKey`, the
   * route checks a pipeline's key itself.
   */
  readonly role: Role | 'any' | 'open' | 'writeKey';
  /** Whether it exists only with the built-in accounts, and not with `authorize`. */
  readonly needsAccounts?: boolean;
  /** Whether it is refused while signing in with a password is turned off. */
  readonly needsPasswords?: boolean;
  /** The action under which a call is audited if it is refused before it runs. */
  readonly auditRefusalsAs?: string;
  readonly status?: 200 | 201 | 202 | 303;
  readonly response: z.ZodType;
  /**
   * The fields of the reply that a viewer may see. Without it, a viewer gets an empty object. If the route returns a
   * whole `Response`, that is sent unfiltered.
   */
  readonly viewerFields?: ViewerFields;
  readonly headers?: z.ZodObject;
  /**
   * The body's schema for each media type. A route that has this reads the body itself, in order to keep a payload's
   * exact bytes.
   */
  readonly rawBody?: Readonly<Record<string, z.ZodType>>;
  /** A field of the body that holds users' own JSON. The route gets it as a `RawJson`, exactly as it was sent. */
  readonly exactField?: string;
}

/**
 * One endpoint. The router, the validation and the OpenAPI document are all made from these. It is closed to callers
 * with a scope until `scopes/route-scopes.ts` lists it.
 */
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
