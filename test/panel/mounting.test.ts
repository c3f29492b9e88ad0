import { request } from 'node:http';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { browserTest, openPage } from '../support/browser.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, ROOT, runProgram, startServe } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { PASSWORD } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';
import { seeText } from './see-text.ts';

/** Runs an example, adds a job that fails through the app's own route, and gives the panel's URL. */
async function startExample(name: string) {
  const command = [process.execPath, join(ROOT, 'examples', name)];
  const { output } = runProgram(command, tempFolder(), { PORT: '0', ADMIN_PASSWORD: PASSWORD });
  await waitFor(() => expect(output.stdout, output.stderr).toMatch(/\/ops\n/));
  const url = /http:\S+/.exec(output.stdout)?.[0] as string;
  const app = apiClient(new URL(url).origin, null);
  expect((await app.post('/emails', {}, { 'content-type': 'application/json' })).status).toBe(202);
  expect((await fetch(`${url}/v1/admin/queues`)).status).toBe(401);
  return url;
}

async function signIn(page: Page) {
  await page.getByLabel('Name').fill('admin');
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
}

/** Takes a lazily loaded page, a read and a write. */
async function expectToPause(page: Page, url: string) {
  const row = page.getByRole('table', { name: 'Queues' }).getByRole('row', { name: 'emails' });
  await row.getByRole('button', { name: 'Pause' }).click();
  await seeText(row, 'Paused');
  expect(page.url()).toBe(`${url}/#/queues`);
}

browserTest('the Express example works under /ops, with the built-in accounts', async () => {
  const url = await startExample('express.mjs');
  const page = await openPage(url, { refusals: [401] });
  await page.goto(`${url}#/queues`);
  // An app prints no set-up link.
  await seeText(page.getByRole('main'), 'reprise users add');
  await signIn(page);
  await expectToPause(page, url);
});

browserTest("the Hono example works under /ops, with the app's own sign-in", async () => {
  const url = await startExample('hono.mjs');
  const page = await openPage(url, { httpCredentials: { username: 'admin', password: PASSWORD } });
  await page.goto(`${url}#/queues`);
  await expectToPause(page, url);
  await page.getByRole('link', { name: 'Users and tokens' }).click();
  await page.getByText('Your app decides who gets in').waitFor();
});

browserTest('reprise serve works behind a proxy that strips a prefix, even without the trailing slash', async () => {
  const server = await startServe(folderWithConfig('queues:\n  emails:\n'));
  await server.post('/v1/admin/users', { name: 'admin', password: PASSWORD, role: 'admin' });
  const proxy = await startReceiver((response, { method, path, headers, body }) => {
    const below = /^\/tools\/ops\/?(.*)/.exec(path)?.[1];
    if (below === undefined) return response.writeHead(404).end();
    request(`${server.url}/${below}`, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode as number, reply.headers)),
    )
      .on('error', () => response.destroy())
      .end(body);
  });
  const url = `${proxy.url}/tools/ops`;
  // Until the slash is added, the browser looks for the assets beside the prefix.
  const page = await openPage(url, { refusals: [401, 404] });
  await page.goto(`${url}#/queues`, { waitUntil: 'commit' });
  await signIn(page);
  await expectToPause(page, url);
});
