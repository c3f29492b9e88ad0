import { expect, it, onTestFinished } from 'vitest';
import type { EmailOptions } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { createAuthority } from '../support/certificates.ts';
import { startMailServer } from '../support/mail-server.ts';

/** Sends a test to a mail channel, and gives a function that reads its job. */
async function sendTest(email: EmailOptions) {
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  reprise.channel('ops', { email });
  const { id } = await reprise.notifications.test('ops');
  await reprise.drain();
  return { reprise, id, read: async () => (await reprise.notifications.list()).items[0] };
}

/** A server that takes a password only after STARTTLS, and a channel's options for two of its mailboxes. */
async function startSecureServer() {
  const { ca, issue } = createAuthority();
  const box = await startMailServer(issue('mail'));
  return { box, email: { ...box.email, to: ['ops@shop.example', 'Data <data@shop.example>'], tls: { ca } } };
}

it('sends over STARTTLS, and only to a server that it trusts', async () => {
  const { box, email } = await startSecureServer();
  expect(await (await sendTest({ ...email, tls: undefined })).read()).toMatchObject({
    status: 'retrying',
    error: expect.stringMatching(/authority that is not trusted here .*tls\.caFile/),
  });
  expect(await (await sendTest(email)).read()).toMatchObject({ status: 'succeeded' });
  expect(box.envelopes).toEqual([{ secure: true, to: ['ops@shop.example', 'data@shop.example'] }]);

  const plain = await startMailServer();
  const { read } = await sendTest({ ...plain.email, tls: email.tls });
  expect([(await read())?.error, plain.mails]).toEqual([expect.stringContaining('STARTTLS'), []]);
});

it('names a recipient who is refused for good, and does not count the message as sent', async () => {
  const { box, email } = await startSecureServer();
  box.refusedRecipients = { 'data@shop.example': 550 };
  const { reprise, id, read } = await sendTest(email);
  expect(await read()).toMatchObject({
    status: 'pending',
    error: 'The mail server refused data@shop.example (550 Not for this mailbox). It accepted the other recipients',
  });
  box.refusedRecipients = {};
  await reprise.dlq.replay(id);
  await reprise.drain();
  expect(await read()).toMatchObject({ status: 'resolved' });
  expect(box.envelopes.map(({ to }) => to)).toEqual([['ops@shop.example'], ['data@shop.example']]);
});

it('retries for a recipient who is put off, and sends the others no second copy', async () => {
  const { box, email } = await startSecureServer();
  box.refusedRecipients = { 'data@shop.example': 450 };
  const { reprise, read } = await sendTest(email);
  await reprise.advance('10s');
  expect(await read()).toMatchObject({ status: 'retrying', error: expect.stringContaining('data@shop.example (450') });
  box.refusedRecipients = {};
  await reprise.advance('1m');
  expect(await read()).toMatchObject({ status: 'resolved' });
  expect(box.envelopes.map(({ to }) => to)).toEqual([['ops@shop.example'], ['data@shop.example']]);
});

it('names every recipient when all are refused, and retries', async () => {
  const { box, email } = await startSecureServer();
  box.refusedRecipients = { 'ops@shop.example': 550, 'data@shop.example': 553 };
  expect(await (await sendTest(email)).read()).toMatchObject({
    status: 'retrying',
    error: expect.stringMatching(/refused ops@shop.example \(550 .*, data@shop.example \(553 [^.]*$/),
  });
});
