import type { BodyEncoding } from '../messages/body.ts';

/** Optional fields that most jobs do not have. They are stored as JSON beside the payload. */
export interface JobExtras {
  /** The W3C trace context of whoever added the job. */
  readonly traceparent?: string;
  /** How many times the payload has been edited. */
  readonly revision?: number;
  /** The digest of the patch that made the latest revision, if a patch made it. */
  readonly patch?: string;
  /** For an imported job, the `originOf` that it had in the installation which exported it. */
  readonly origin?: string;
  /** How the job's first payload holds its body, unless that is plain JSON. */
  readonly encoding?: BodyEncoding;
  /** A message's `JsonMetadata`. It stays text, so that only those who need the headers parse them. */
  readonly message?: string;
  /** The pipeline that it came through. */
  readonly pipeline?: string;
  /**
   * For a scheduled run, the name of its schedule. `retries` is then the number of retries that the schedule allowed.
   */
  readonly schedule?: string;
  readonly retries?: number;
  /** When a scheduled run first began. It is stored only if the first attempt snoozed, because a snooze leaves no record. */
  readonly firstStartedAt?: number;
}

/** The fields from which a job's globally unique id is made. */
export interface Identified {
  readonly id: number;
  readonly createdAt: number;
  readonly extras: string | null;
}

const NONE: JobExtras = {};

let lastRead = { text: '{}', extras: NONE };

/** Caches the last result, because one decision reads a job's extras several times, and a message's are long. */
export function readExtras(text: string | null): JobExtras {
  if (text === null) return NONE;
  if (text !== lastRead.text) lastRead = { text, extras: JSON.parse(text) };
  return lastRead.extras;
}

/** An id for the job that is unique across all installations. */
export function originOf(installationId: string, { id, createdAt, extras }: Identified): string {
  // The creation time is included because a database that was restored from a backup reuses some job ids.
  return readExtras(extras).origin ?? `msg_${installationId}_${inBase36(createdAt)}_${id}`;
}

let latest = { time: 0, text: '0' };

/**
 * Caches the last result. Converting a timestamp to base 36 is slow, and the jobs of one batch have the same timestamp.
 */
function inBase36(time: number): string {
  if (time !== latest.time) latest = { time, text: time.toString(36) };
  return latest.text;
}

/**
 * The id by which a receiver detects duplicates. It changes when the payload is edited, so that the edited job is not
 * dropped.
 */
export function deliveryIdOf(installationId: string, job: Identified): string {
  const { revision } = readExtras(job.extras);
  return revision ? `${originOf(installationId, job)}_r${revision}` : originOf(installationId, job);
}

/** Version, trace id, span id and flags. */
export const TRACEPARENT: RegExp = /^00-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/;
