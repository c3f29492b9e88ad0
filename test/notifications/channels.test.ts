import fc from 'fast-check';
import { Webhook } from 'standardwebhooks';
import { expect, it, onTestFinished } from 'vitest';
import { asSlack } from '../../src/notifications/formats.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { SMTP_PASSWORD, startMailServer } from '../support/mail-server.ts';
import { startReceiver, WEBHOOK_SECRET } from '../support/receiver.ts';
import { seeded } from '../support/seeded.ts';

const MARKUP = '<!channel> <https://evil.example|Open> <b>&amp;</b>\r\nBcc: thief@evil.example\r\n.\r\n';
const QUEUE = '<@U1> a&b/é';

async function open() {
  const reprise = await createTestReprise({ publicUrl: 'https://ops.example' });
  onTestFinished(() => reprise.close());
  const fail = async () => {
    await reprise.queue(QUEUE).addFailed({}, { message: MARKUP, step: 'send', permanent: true });
    await reprise.advance('15s');
  };
  return { reprise, fail };
}

it("keeps an error's text as text in mail", async () => {
  const { reprise, fail } = await open();
  const box = await startMailServer();
  reprise.channel('ops', { email: box.email });
  await fail();
  expect(box.mails).toMatchObject([
    { html: false, subject: `[Reprise] 1 dead letter in ${QUEUE}`, to: { text: 'ops@shop.example' } },
  ]);
  expect(box.mails[0]?.headers.has('bcc')).toBe(false);
  expect(box.mails[0]?.text).toContain(`Step: send\nError: ${MARKUP.replaceAll('\r\n', ' ').trim()}`);
});

it("keeps an error's text as text in Slack, where the one link is the panel's", async () => {
  const { reprise, fail } = await open();
  const slack = await startReceiver();
  reprise.channel('ops', { slack: { url: slack.url } });
  await fail();
  const body = String(slack.requests[0]?.body);
  expect(body.match(/<[^>]*>/g)).toEqual([
    expect.stringMatching(/^<https:\/\/ops\.example\/#\/\?queue=%3C%40U1.*\|Open in Reprise>$/),
  ]);
  expect(body).toContain('&lt;!channel&gt; &lt;https://evil.example|Open&gt; &lt;b&gt;&amp;amp;');
});

it("writes any text within Slack's limits, with no markup and no half escape", () => {
  const text = fc.string({
    unit: fc.constantFrom('<', '>', '&', '😀', 'a'.repeat(97)),
    minLength: 1,
    maxLength: 400,
    size: 'max',
  });
  fc.assert(
    fc.property(text, (line) => {
      const item = { title: line, lines: [line], queues: [], at: new Date(0), url: null };
      const { blocks } = JSON.parse(asSlack({ id: 'm', event: 'test', title: line, items: [item], more: 0 }));
      for (const { text: part } of blocks) {
        expect([part.type, part.text.length <= 3000]).toEqual(['plain_text', true]);
        expect(part.text).not.toMatch(/[<>]|&(?!(amp|lt|gt);)|\p{Surrogate}/u);
      }
    }),
    seeded(100),
  );
});

it('signs a webhook, under one id through its retries', async () => {
  const { reprise, fail } = await open();
  const receiver = await startReceiver((response) =>
    response.writeHead(receiver.requests.length > 1 ? 200 : 503).end(),
  );
  reprise.channel('ops', { webhook: { url: receiver.url, secret: WEBHOOK_SECRET } });
  await reprise.queue('other').addFailed({}, { message: 'Also', permanent: true });
  await fail();
  await reprise.advance('1m');
  const verified = receiver.requests.map(({ body, headers }) => new Webhook(WEBHOOK_SECRET).verify(body, headers));
  expect(verified).toMatchObject(Array(2).fill({ data: { title: '2 dead letters in 2 queues, from 2 causes' } }));
  expect(new Set(receiver.requests.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
});

it('retries a mail that the server puts off, and keeps a password that it echoes out of the error', async () => {
  const { reprise } = await open();
  const box = await startMailServer();
  box.refusal = `Try later, ${SMTP_PASSWORD}`;
  reprise.channel('ops', { email: box.email });
  const { id } = await reprise.notifications.as('on-call').test('ops');
  await reprise.drain();
  expect((await reprise.dlq.get(id))?.error).toMatch(/451 Try later, \[redacted\]$/);
  box.refusal = '';
  await reprise.advance('10s');
  expect(box.subjects()).toEqual(['A test of the channel ops']);
  expect((await reprise.dlq.audit()).items).toMatchObject([
    { action: 'test_channel', actor: 'on-call', targets: ['ops'] },
  ]);
  expect(JSON.stringify(await reprise.notifications.channels())).not.toMatch(/127\.0\.0\.1|shop\.example/);
});

it.each([
  [{}, 'give one of email, slack and webhook'],
  [{ slack: { url: 'hooks.slack.example' } }, 'slack.url: must be an http'],
  [{ email: { url: 'mail.example', from: 'a@b', to: 'a@b' } }, 'email.url: must be an smtp'],
  [{ email: { url: 'smtp://mail.example', from: 'a@b', to: 'ops' } }, 'email.to: must be an e-mail address'],
  [{ slack: { url: 'https://a.example' }, events: ['failed'] }, 'run_failed'],
])('refuses the channel %j', async (options, words) => {
  const { reprise } = await open();
  expect(() => reprise.channel('ops', options as never)).toThrow(new RegExp(`channel "ops".*${words}`));
});
