import type { SecureContext } from 'node:tls';
import type { TlsOptions } from '../core/destinations/tls-options.ts';
import type { OpenMailer } from './mailer.ts';
import type { OpenGuardedTransports, OpenTransport } from './transport.ts';

/** A program to run, and what it is given. */
export interface Command {
  readonly argv: readonly string[];
  readonly cwd: string | undefined;
  readonly env: Readonly<Record<string, string>>;
  readonly input: string | Uint8Array;
  readonly signal: AbortSignal;
}

/** How a program ended. Each text is the end of what it wrote. */
export interface Exit {
  /** Null when a signal ended it. */
  readonly code: number | null;
  readonly signal: string | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** The part of `fetch` that the vendor destinations use. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/**
 * The ways in which a runtime (Node or a Cloudflare Worker) reaches other systems. A Worker cannot run programs, use
 * SMTP, or check the address that it connects to.
 */
export interface Platform {
  readonly openTransport: OpenTransport;
  readonly openGuardedTransports?: OpenGuardedTransports;
  /** Default: the global `fetch`. */
  readonly fetch?: Fetch;
  readonly runCommand?: (command: Command) => Promise<Exit>;
  readonly openMailer?: OpenMailer;
  readonly secureContextOf?: (tls: TlsOptions, host: string) => SecureContext;
}
