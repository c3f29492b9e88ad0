import { digestOf } from '../../store/digest.ts';

/** The job that a mark names. The creation time is needed because a database that was restored from a backup reuses ids. */
export interface MarkedJob {
  readonly id: number;
  readonly createdAt: number;
}

export function markOf(installationId: string, job: MarkedJob, attempt: number, body: Uint8Array): string {
  return `${installationId}.${job.id}.${job.createdAt}.${attempt}.${digestOf(body)}`;
}

/**
 * The job that a dead letter is a return of, or null. A consumer may copy a message's headers to a new message, so a mark
 * counts only on the body that it was made for.
 */
export function readMark(installationId: string, mark: string, body: Uint8Array): MarkedJob | null {
  const [, installation, id, createdAt, digest] = /^(.+)\.(\d{1,15})\.(\d{1,15})\.\d+\.([\w-]+)$/.exec(mark) ?? [];
  if (installation !== installationId || digest !== digestOf(body)) return null;
  return { id: Number(id), createdAt: Number(createdAt) };
}
