import { z } from 'zod';
import { sessionEndSchema } from '../core/access/accounts.ts';
import { RepriseError, type RepriseErrorCode } from '../core/reprise-error.ts';
import { snakeValue } from './snake-case.ts';

const STATUS_BY_CODE: Record<RepriseErrorCode, number> = {
  invalid_input: 400,
  invalid_json: 400,
  invalid_payload: 400,
  unauthorized: 401,
  forbidden: 403,
  cross_site: 403,
  too_many_tries: 429,
  name_taken: 409,
  last_admin: 409,
  not_found: 404,
  unknown_queue: 404,
  method_not_allowed: 405,
  wrong_status: 409,
  lease_held: 409,
  queue_paused: 409,
  queue_in_use: 409,
  held_by_replay: 409,
  blocked: 409,
  run_unfinished: 409,
  read_only: 409,
  count_mismatch: 409,
  version_mismatch: 409,
  key_reused: 409,
  job_failed: 409,
  job_discarded: 409,
  result_not_kept: 409,
  timed_out: 409,
  too_large: 413,
  unsupported_media_type: 415,
  invalid_config: 500,
  not_a_reprise_database: 500,
  newer_schema: 500,
  cannot_listen: 500,
  cannot_open: 503,
  busy: 503,
  unavailable: 503,
  closed: 503,
};

const HEADERS_BY_STATUS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer' },
  503: { 'retry-after': '1' },
};

export const errorSchema = z.object({
  error: z.object({ code: z.string(), message: z.string() }),
  status: z.string().optional().describe("With a refused action: the job's current status"),
  reason: z.string().nullable().optional().describe('With job_failed: why the job became a dead letter'),
  matched: z.int().optional().describe('With count_mismatch: how many entries match now'),
  issues: z
    .array(z.object({ path: z.array(z.string()), message: z.string() }))
    .optional()
    .describe('With invalid_input: the first few problems, each with the path of its field'),
  accounts: z.boolean().optional().describe('With unauthorized: whether Reprise signs users in, or its host app does'),
  sign_on_url: z.string().optional().describe('With unauthorized: where single sign-on starts, if it is set up'),
  passwords: z.boolean().optional().describe('With sign_on_url: whether people may also sign in with a password'),
  ended: sessionEndSchema.optional().describe("With unauthorized: why the cookie's session is over"),
  wait: z.int().optional().describe('With too_many_tries: seconds until the next try'),
});

/** Sends JSON text as it is. */
export function jsonText(text: string, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(text, {
    status,
    headers: {
      'content-type': 'application/json',
      'cache-control': 'no-store',
      'x-content-type-options': 'nosniff',
      ...headers,
    },
  });
}

/**
 * Sends a value from the library as snake_case JSON. A payload is inserted as its original text, so that its numbers
 * and key order do not change.
 */
export function respond(value: object, status = 200): Response {
  if (value instanceof Response) return value;
  if (!('payloadText' in value)) return jsonText(JSON.stringify(snakeValue(value)), status);
  const rest = { ...value, payload: undefined, payloadText: undefined };
  return jsonText(withExactFields(rest, { payload: String(value.payloadText) }), status);
}

/** A value that is not empty as snake_case JSON, followed by fields whose values are JSON text already. */
export function withExactFields(value: object, fields: Record<string, string>): string {
  const exact = Object.entries(fields).map(([name, text]) => `,"${name}":${text}`);
  return `${JSON.stringify(snakeValue(value)).slice(0, -1)}${exact.join('')}}`;
}

/**
 * Sends a `RepriseError` with its code and message. Any other error goes to `report`, and the caller gets a 500 with no
 * details.
 */
export function respondWithError(error: unknown, report: (error: unknown) => void): Response {
  if (!(error instanceof RepriseError)) {
    report(error);
    return jsonText(
      JSON.stringify({ error: { code: 'internal', message: "Something went wrong. The server's log says what." } }),
      500,
    );
  }
  const status = STATUS_BY_CODE[error.code];
  const body = { error: { code: error.code, message: error.message }, ...error.details };
  const headers = status === 429 ? { 'retry-after': String(error.details.wait ?? 1) } : HEADERS_BY_STATUS[status];
  return jsonText(JSON.stringify(body), status, headers);
}
