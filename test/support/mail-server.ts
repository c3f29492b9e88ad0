import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type ParsedMail, simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { onTestFinished } from 'vitest';

export const SMTP_PASSWORD = 'a mail/password';

/**
 * A real SMTP server on loopback that asks for a password and keeps what it gets. With a certificate it requires
 * STARTTLS. Set `refusal` to refuse mail, and `refusedRecipients` to give addresses a status.
 */
export async function startMailServer(certificate?: { cert: string; key: string }) {
  const envelopes: { secure: boolean; to: string[] }[] = [];
  const mails: ParsedMail[] = [];
  const server = new SMTPServer({
    ...(certificate ?? { disabledCommands: ['STARTTLS'], allowInsecureAuth: true }),
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: ({ password }, _, done) =>
      password === SMTP_PASSWORD ? done(null, { user: 'reprise' }) : done(new Error(`${password} is wrong`)),
    onRcptTo({ address }, _, done) {
      const responseCode = box.refusedRecipients[address];
      done(responseCode ? Object.assign(new Error('Not for this mailbox'), { responseCode }) : null);
    },
    async onData(stream, { secure, envelope }, done) {
      const mail = await simpleParser(stream);
      if (box.refusal) return done(Object.assign(new Error(box.refusal), { responseCode: 451 }));
      mails.push(mail);
      envelopes.push({ secure, to: envelope.rcptTo.map(({ address }) => address) });
      done();
    },
  });
  // A client that does not trust the certificate hangs up.
  server.on('error', () => {});
  const socket = server.listen(0, '127.0.0.1');
  await once(socket, 'listening');
  onTestFinished(() => new Promise<void>((resolve) => server.close(resolve)));
  const url = `smtp://reprise:${encodeURIComponent(SMTP_PASSWORD)}@127.0.0.1:${(socket.address() as AddressInfo).port}`;
  const box = {
    mails,
    envelopes,
    refusal: '',
    refusedRecipients: {} as Record<string, number>,
    email: { url, from: 'Reprise <reprise@shop.example>', to: 'ops@shop.example' },
    subjects: () => mails.map(({ subject }) => subject?.replace('[Reprise] ', '')),
  };
  return box;
}
