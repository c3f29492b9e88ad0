import type { EmailOptions } from '../core/notifications/channel-options.ts';

/** A mail in plain text. */
interface Mail {
  /** The same for each attempt at one mail. */
  readonly id: string;
  readonly subject: string;
  readonly text: string;
  /** Given when only these of the recipients are to get it. */
  readonly onlyTo?: readonly string[] | undefined;
}

/** A recipient that the server did not take the mail for. */
export interface RefusedRecipient {
  readonly address: string;
  /** The SMTP status. From 500 on, the refusal is permanent. */
  readonly status: number;
  /** The server's whole reply. */
  readonly reply: string;
}

/** What the server did with each recipient. */
export interface MailOutcome {
  readonly accepted: number;
  readonly refused: readonly RefusedRecipient[];
}

/** Sends to one list of recipients through one server. It throws for any failure but refused recipients. */
export type Mailer = (mail: Mail) => Promise<MailOutcome>;

export type OpenMailer = (options: EmailOptions) => Mailer;
