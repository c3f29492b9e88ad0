import { createHash } from 'node:crypto';
import type { EventReader } from '../event-reader.ts';

/** GA4's default session timeout. */
const SESSION_SECONDS = 1800;
const LARGEST_PART = 2 ** 31 - 1;

export interface VisitorIds {
  readonly clientId: string | undefined;
  readonly sessionId: string | undefined;
}

/** The ids by which GA4 counts users and sessions. They are the same on every attempt. */
export function visitorIdsOf(event: EventReader): VisitorIds {
  const session = event.text(
    'properties.ga_session_id',
    'context.ga_session_id',
    'properties.session_id',
    'context.session_id',
  );
  // The value is either the session id, or the session cookie of Google's tag, which contains the id after a prefix.
  const sessionId = session?.match(/^[1-9]\d{0,19}$|(?<=^GS\d\.\d+\.s?)\d{1,20}/)?.[0];
  const ofTag = event.text('properties.ga_client_id', 'context.ga_client_id');
  // Google's tag already has a session for this visitor. Generating another session id would count the visit twice.
  if (ofTag) return { clientId: ofTag.replace(/^GA\d\.[\d-]+\./, ''), sessionId };
  const visitor = event.text('anonymous_id', 'user_id');
  return { clientId: visitor && asClientId(visitor), sessionId: sessionId ?? sessionAt(event.time) };
}

/** Google documents a client id as two positive numbers joined by a full stop. */
function asClientId(id: string): string {
  if (/^[1-9]\d*\.[1-9]\d*$/.test(id)) return id;
  const hash = createHash('sha256').update(id).digest();
  return [0, 4].map((offset) => (hash.readUInt32BE(offset) % LARGEST_PART) + 1).join('.');
}

/**
 * Generates a session id, because GA4's Realtime report does not count a user without one. The id is the session's
 * start in Unix seconds.
 */
function sessionAt(timeMs: number): string {
  return String(Math.floor(timeMs / 1000 / SESSION_SECONDS) * SESSION_SECONDS);
}
