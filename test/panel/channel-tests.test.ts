import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { startMailServer } from '../support/mail-server.ts';
import { startReceiver } from '../support/receiver.ts';
import { seeText } from './see-text.ts';

browserTest("a failed test of a channel shows Slack's reply, or the address that was refused", async () => {
  const { page, reprise } = await startPanel('operator');
  const slack = await startReceiver((response) => response.writeHead(410).end('channel_is_archived'));
  const box = await startMailServer();
  box.refusedRecipients = { 'gone@shop.example': 550 };
  reprise.channel('chat', { slack: { url: slack.url } });
  reprise.channel('team', { email: { ...box.email, to: ['ops@shop.example', 'gone@shop.example'] } });
  await reprise.drain();
  await page.goto('/#/notifications');
  for (const [name, outcome] of [
    ['chat', /It failed.*410.*channel_is_archived/s],
    ['team', /It failed.*refused gone@shop.example \(550/s],
  ] as const) {
    const row = page.getByRole('table', { name: 'Channels' }).getByRole('row', { name });
    await row.getByRole('button', { name: 'Send test' }).click();
    const dialog = page.getByRole('dialog');
    await dialog.waitFor();
    await reprise.drain();
    await seeText(dialog, outcome);
    await expectAccessible(page);
    await page.keyboard.press('Escape');
  }
});
