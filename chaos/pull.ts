/** The queue whose jobs pull workers take. */
export const PULLED_QUEUE = 'pulled';

/** What a pull worker does with an attempt. One that it abandons is neither renewed nor settled. */
export type Intent = 'succeed' | 'fail' | 'abandon';

export interface PulledPayload {
  /** Its order key. */
  readonly key: string;
  /** Its place in the add, which is the order that it must run in. */
  readonly place: number;
  /** What happens to its first attempt. Later ones succeed. */
  readonly first: Intent;
}

/** An attempt that a pull worker was given. */
export interface PulledAttempt {
  readonly id: number;
  readonly attempt: number;
  readonly payload: PulledPayload;
  /** Claims are numbered in the order in which their answers arrived. */
  readonly claim: number;
  readonly intent: Intent;
  /** Whether a server accepted its outcome. */
  readonly ok: boolean;
}
