/** What only some jobs have. It is stored as JSON beside the payload. */
export interface JobExtras {
  /** The W3C trace context of whoever added the job. */
  readonly traceparent?: string;
  /** How many times the payload has been edited. */
  readonly revision?: number;
  /** For an imported job, its `originOf` where it came from. */
  readonly origin?: string;
  /** The pipeline that it came through. */
  readonly pipeline?: string;
  /** The schedule that it is a run of, and the retries which that gave it. */
  readonly schedule?: string;
  readonly retries?: number;
  /** When a scheduled run first began. It is stored only if the first attempt snoozed, because a snooze leaves no record. */
  readonly firstStartedAt?: number;
}

/** A job as far as its identity goes. */
export interface Identified {
  readonly id: number;
  readonly createdAt: number;
  readonly extras: string | null;
}

const NONE: JobExtras = {};

export function readExtras(text: string | null): JobExtras {
  return text === null ? NONE : JSON.parse(text);
}

/** A name for the job that no other has, in any installation. */
export function originOf(installationId: string, { id, createdAt, extras }: Identified): string {
  // A database restored from a backup hands out some job ids again, but at another time.
  return readExtras(extras).origin ?? `msg_${installationId}_${inBase36(createdAt)}_${id}`;
}

let latest = { time: 0, text: '0' };

/** It is slow for so large a number, and the jobs of one batch share their time. */
function inBase36(time: number): string {
  if (time !== latest.time) latest = { time, text: time.toString(36) };
  return latest.text;
}

/** An edited payload is another message, which a receiver must not drop as a repeat. */
export function deliveryIdOf(installationId: string, job: Identified): string {
  const { revision } = readExtras(job.extras);
  return revision ? `${originOf(installationId, job)}_r${revision}` : originOf(installationId, job);
}

/** Version, trace id, span id and flags. */
export const TRACEPARENT: RegExp = /^00-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/;
