import type { OpenMailer } from './mailer.ts';
import type { OpenTransport } from './transport.ts';

/** A program to run, and what it is given. */
export interface Command {
  readonly argv: readonly string[];
  readonly cwd: string | undefined;
  readonly env: Readonly<Record<string, string>>;
  readonly input: string;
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

/** `fetch`, as far as the vendors use it. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** How the place where an instance runs reaches the outside. A Worker has no programs and no SMTP. */
export interface Platform {
  readonly openTransport: OpenTransport;
  /** Default: the global `fetch`. */
  readonly fetch?: Fetch;
  readonly runCommand?: (command: Command) => Promise<Exit>;
  readonly openMailer?: OpenMailer;
}
