/** The stable codes of the errors that Reprise raises. */
export type RepriseErrorCode =
  | 'invalid_input'
  | 'invalid_json'
  | 'invalid_payload'
  | 'invalid_config'
  | 'too_large'
  | 'unsupported_media_type'
  | 'unauthorized'
  | 'forbidden'
  | 'cross_site'
  | 'too_many_tries'
  | 'name_taken'
  | 'last_admin'
  | 'not_found'
  | 'unknown_queue'
  | 'method_not_allowed'
  | 'wrong_status'
  | 'lease_held'
  | 'queue_paused'
  | 'queue_in_use'
  | 'held_by_replay'
  | 'blocked'
  | 'run_unfinished'
  | 'read_only'
  | 'count_mismatch'
  | 'version_mismatch'
  | 'key_reused'
  | 'job_failed'
  | 'job_discarded'
  | 'result_not_kept'
  | 'timed_out'
  | 'not_a_reprise_database'
  | 'newer_schema'
  | 'cannot_open'
  | 'cannot_listen'
  | 'busy'
  | 'unavailable'
  | 'closed';

/** A refusal or fault that Reprise can explain. Programs should test `code`, not the message. */
export class RepriseError extends Error {
  override readonly name: string = 'RepriseError';
  readonly code: RepriseErrorCode;
  /** Facts that go with some codes: the job's current `status`, the number now `matched`, or the input's `issues`. */
  readonly details: Readonly<Record<string, unknown>>;

  constructor(
    code: RepriseErrorCode,
    message: string,
    options: ErrorOptions & { details?: Record<string, unknown> } = {},
  ) {
    super(message, options);
    this.code = code;
    this.details = options.details ?? {};
  }
}

export function hasCode(error: unknown, code: RepriseErrorCode): error is RepriseError {
  return error instanceof RepriseError && error.code === code;
}
