import type { EmailOptions } from '../../core/channel-options.ts';
import type { Mailer } from '../mailer.ts';

/** Shorter than an attempt's timeout, as a mail cannot be aborted on its way. */
const SILENCE_MS = 20_000;

/** Sends each mail over a connection of its own. */
export function smtpMailer({ url, from, to }: EmailOptions): Mailer {
  return async ({ id, subject, text }) => {
    const { createTransport } = await import('nodemailer');
    const { username, hostname } = new URL(url);
    const transport = createTransport({
      url,
      // A password must not cross a network in the clear because somebody removed STARTTLS from the greeting.
      requireTLS: username !== '' && !['localhost', '127.0.0.1', '[::1]'].includes(hostname),
      connectionTimeout: SILENCE_MS,
      greetingTimeout: SILENCE_MS,
      socketTimeout: SILENCE_MS,
    });
    const { rejected } = await transport.sendMail({
      from,
      to: [to].flat(),
      subject,
      text,
      messageId: `<${id}@reprise.invalid>`,
      headers: { 'Auto-Submitted': 'auto-generated' },
    });
    return { refused: rejected.map(String) };
  };
}
