import type { Abortable } from '../core/abortable.ts';

/** The part of a reply that a destination looks at. */
export interface HttpReply {
  readonly status: number;
  header(name: string): string | undefined;
  /** The start of the body, as text. */
  readonly body: string;
}

/** Posts to one URL. It follows no redirect. */
export interface Transport {
  post(headers: Readonly<Record<string, string>>, body: string, work: Abortable): Promise<HttpReply>;
  close(): Promise<void>;
}

/** Each runtime has its own best HTTP client. */
export type OpenTransport = (url: URL) => Transport;
