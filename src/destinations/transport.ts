import type { TlsOptions } from '../core/destinations/tls-options.ts';
import type { Abortable } from '../core/jobs/abortable.ts';
import { LIMITS } from '../core/limits.ts';

/** How much of a body is read: enough for the part that is kept, and to recognise a secret that straddles its end. */
export const KEPT_LENGTH: number = 8 * LIMITS.responseLength;

/** The status is the answer. A body that takes longer than this to follow must not turn it into a timeout. */
export const BODY_MS = 1000;

/** The part of a reply that a destination looks at. */
export interface HttpReply {
  readonly status: number;
  header(name: string): string | undefined;
  /** The start of the body, as text. */
  readonly body: string;
}

/** Posts to one origin. It follows no redirect. */
export interface Transport {
  /** `path` includes the query. */
  post(path: string, headers: Readonly<Record<string, string>>, body: string, work: Abortable): Promise<HttpReply>;
  /** Loads what the first request would otherwise wait for. */
  prepare?(): void;
  close(): Promise<void>;
}

/** Each runtime has its own best HTTP client. It opens no connection, and throws if `tls` cannot be used. */
export type OpenTransport = (url: URL, tls: TlsOptions | undefined) => Transport;
