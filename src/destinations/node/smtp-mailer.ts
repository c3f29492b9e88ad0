import type { EmailOptions } from '../../core/notifications/channel-options.ts';
import { retryableError } from '../faults.ts';
import type { Mailer, RefusedRecipient } from '../mailer.ts';
import { explainNetworkError } from '../network-error.ts';
import { secureContextOf } from './secure-context.ts';

/**
 * How long the mail server may stay silent. This is shorter than an attempt's timeout, because sending cannot be
 * aborted.
 */
const SILENCE_MS = 20_000;

/** The parts of nodemailer's errors that are read here. */
interface SmtpError {
  readonly recipient?: string | undefined;
  readonly response?: string | undefined;
  readonly responseCode?: number | undefined;
  readonly command?: string | undefined;
  readonly rejectedErrors?: readonly SmtpError[] | undefined;
}

/** Sends each mail over a connection of its own. */
export function smtpMailer({ url, from, to, tls }: EmailOptions): Mailer {
  const { username, hostname, host } = new URL(url);
  const secureContext = tls && secureContextOf(tls, host);
  return async ({ id, subject, text, onlyTo }) => {
    const { createTransport } = await import('nodemailer');
    const transport = createTransport({
      url,
      // Require TLS if there are `tls` options, or credentials for a remote server. Otherwise an attacker could remove
      // STARTTLS from the server's greeting and read the password.
      requireTLS: Boolean(tls) || (username !== '' && !['localhost', '127.0.0.1', '[::1]'].includes(hostname)),
      ...(secureContext && { tls: { secureContext } }),
      connectionTimeout: SILENCE_MS,
      greetingTimeout: SILENCE_MS,
      socketTimeout: SILENCE_MS,
    });
    try {
      const { accepted, rejectedErrors = [] } = await transport.sendMail({
        from,
        to: [to].flat(),
        ...(onlyTo && { envelope: { from, to: [...onlyTo] } }),
        subject,
        text,
        messageId: `<${id}@reprise.invalid>`,
        headers: { 'Auto-Submitted': 'auto-generated' },
      });
      return { accepted: accepted.length, refused: rejectedErrors.map(toRefused) };
    } catch (error) {
      const { command, rejectedErrors } = error as SmtpError;
      if (command === 'RCPT TO' && rejectedErrors) return { accepted: 0, refused: rejectedErrors.map(toRefused) };
      const { code, reason } = explainNetworkError(error, { hasTlsOptions: true });
      throw retryableError(code, `Could not send through the mail server: ${reason}`);
    }
  };
}

function toRefused({ recipient = '', responseCode = 0, response = '' }: SmtpError): RefusedRecipient {
  return { address: recipient, status: responseCode, reply: response };
}
