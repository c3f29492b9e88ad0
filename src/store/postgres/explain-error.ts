import { readThrown } from '../../core/jobs/read-thrown.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import { Conflict, LockTimeout } from '../driver.ts';
import { explainTlsError } from './explain-tls-error.ts';
import { CONFLICT } from './translate.ts';

/** The SQLSTATE of an error that the server sent, or null for a fault of the connection. */
export function sqlStateOf(error: unknown): string | null {
  const { severity, code } = error as { severity?: string; code?: string };
  return severity === undefined ? null : (code ?? null);
}

const NO_PRIVILEGE = '42501';
const LOCK_TIMEOUT = '55P03';
const DISK_FULL = '53100';
const INTERNAL_ERROR = 'XX000';

/** Wrong credentials, no such database, or a missing privilege. */
const REFUSED = /^(28|3D|42501)/;

/**
 * Errors that may be temporary: a lost connection, a lack of resources, a shutdown, a timeout, a system fault, a
 * deadlock, or a write to a standby.
 */
const TEMPORARY = /^(08|53|57|58|40|25006|25P03)/;

/** Whether a new connection was refused because the server, the database, the role or PgBouncer allows no more. */
export function isConnectionLimit(error: unknown): boolean {
  const state = sqlStateOf(error);
  // PgBouncer has one code for all of its errors.
  return state === '53300' || (state === '08P01' && /no more connections allowed/.test((error as Error).message));
}

function isDiskFull(state: string | null, message: string): boolean {
  // PostgreSQL also uses the "disk full" code when shared memory runs out, and it reports an exceeded quota as an
  // internal error.
  if (state === DISK_FULL) return !message.includes('shared memory');
  return state === INTERNAL_ERROR && /quota exceeded/i.test(message);
}

export function explainError(error: unknown): unknown {
  if (error instanceof RepriseError) return error;
  const state = sqlStateOf(error);
  const { message } = readThrown(error);
  if (state !== null && message.includes(CONFLICT)) return new Conflict('A row has changed');
  if (state === null && /password must be a/.test(message))
    return new RepriseError('cannot_open', 'PostgreSQL asks for a password. Give it in the URL or in PGPASSWORD.');
  const tlsError = state === null || REFUSED.test(state) ? explainTlsError(message) : undefined;
  if (tlsError) return tlsError;
  if (isDiskFull(state, message))
    return new RepriseError('unavailable', `The database is unavailable: its disk is full (${message}).`);
  if (state !== null && REFUSED.test(state)) {
    const advice =
      state === NO_PRIVILEGE ? ' Give its role a schema to own: CREATE SCHEMA name AUTHORIZATION role.' : '';
    return new RepriseError('cannot_open', `PostgreSQL refused Reprise: ${message}.${advice}`);
  }
  if (state === LOCK_TIMEOUT) return new LockTimeout(`The database is unavailable: ${message}.`);
  if (state === null || TEMPORARY.test(state))
    return new RepriseError('unavailable', `The database is unavailable: ${message}.`);
  // Make a new error, because the `detail` field of the original may contain a payload.
  return Object.assign(new Error(message), { code: state });
}
