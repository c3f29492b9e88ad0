import type { TlsOptions } from '../core/destinations/tls-options.ts';
import type { Abortable } from '../core/jobs/abortable.ts';
import { LIMITS } from '../core/limits.ts';

/**
 * How much of a reply's body is read. This is more than is stored, so that a secret that crosses the end of the stored
 * part is still recognised and masked.
 */
export const KEPT_LENGTH: number = 8 * LIMITS.responseLength;

/**
 * How long to wait for the body after the status. The status decides the outcome, so a slow body must not cause a
 * timeout.
 */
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
  post(
    path: string,
    headers: Readonly<Record<string, string>>,
    body: string | Uint8Array,
    work: Abortable,
  ): Promise<HttpReply>;
  /** Loads what the first request would otherwise wait for. */
  prepare?(): void;
  close(): Promise<void>;
}

/**
 * Creates a transport with the runtime's own HTTP client. It opens no connection yet, and throws if `tls` cannot be
 * used.
 */
export type OpenTransport = (url: URL, tls: TlsOptions | undefined) => Transport;

/** Posts to any origin whose address is public or allowed, over a bounded number of connections. */
export interface GuardedTransports {
  /** A transport that need not be closed, because the connections belong to this object. */
  to(url: URL): Transport;
  /** Loads what the first request would otherwise wait for. */
  prepare(): void;
  close(): Promise<void>;
}

/** `allowPrivate` lists CIDR ranges. It opens no connection yet, and throws if `tls` cannot be used. */
export type OpenGuardedTransports = (allowPrivate: readonly string[], tls: TlsOptions | undefined) => GuardedTransports;
