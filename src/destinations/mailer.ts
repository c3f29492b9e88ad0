import type { EmailOptions } from '../core/channel-options.ts';

/** A mail in plain text. */
interface Mail {
  /** The same for each attempt at one mail. */
  readonly id: string;
  readonly subject: string;
  readonly text: string;
}

/** Sends to one list of recipients through one server. Gives those of them that the server refused. */
export type Mailer = (mail: Mail) => Promise<{ refused: readonly string[] }>;

export type OpenMailer = (options: EmailOptions) => Mailer;
