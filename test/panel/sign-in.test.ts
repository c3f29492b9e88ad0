import { expect, onTestFinished } from 'vitest';
import { issueSetupCode } from '../../src/access/setup.ts';
import { createApi } from '../../src/http/create-api.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { listen } from '../../src/server/listen.ts';
import { browserTest, expectAccessible, openPage, startPanel } from '../support/browser.ts';
import { startApi } from '../support/start-api.ts';
import { PASSWORD } from '../support/visitor.ts';
import { button } from './retries-page.ts';
import { seeText } from './see-text.ts';

browserTest('the set-up link makes the admin once, and the empty panel says how to add a job', async () => {
  const api = await startApi();
  const link = `/#/setup/${await issueSetupCode(api.reprise[INSIDE].engine.runtime.store)}`;
  const page = await openPage(api.url, { refusals: [401, 403] });
  async function setUp(name: string) {
    await page.goto(link);
    await page.getByLabel('Name').fill(name);
    await page.getByLabel('Password').fill(PASSWORD);
    await page.getByLabel('Repeat it').fill('something else');
    expect(await page.locator('input:invalid').count()).toBe(1);
    await page.getByLabel('Repeat it').fill(PASSWORD);
    await button(page, 'Create account').click();
  }
  await setUp('first');
  await seeText(page.getByRole('figure'), `curl '${api.url}/v1/queues/orders/jobs'`);
  expect(page.url()).toBe(`${api.url}/#/`);

  await button(page, 'Sign out').click();
  await button(page, 'Sign in').waitFor();
  await setUp('second');
  await seeText(page.getByRole('alert'), 'has been used');
  expect((await api.reprise.users.list()).items).toMatchObject([{ name: 'first', role: 'admin' }]);
});

browserTest('a link survives signing in, and a session that ends takes the data off the screen', async () => {
  const api = await startApi();
  const id = await api.fail();
  await api.reprise.users.create({ name: 'on-call', password: PASSWORD, role: 'operator' });
  const page = await openPage(api.url, { refusals: [401] });
  await page.goto(`/#/jobs/${id}`);
  await page.getByLabel('Name').fill('on-call');
  await page.getByLabel('Password').fill('not the password');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').waitFor();
  await expectAccessible(page);
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
  await page.getByText('It broke').first().waitFor();

  await page.context().clearCookies();
  await page.getByRole('link', { name: 'Entries that failed the same way' }).click();
  await button(page, 'Sign in').waitFor();
  expect(await page.getByText('It broke').count()).toBe(0);
});

browserTest('a user changes their password, and their choice of theme outlasts a reload', async () => {
  const { page } = await startPanel('viewer', { colorScheme: 'light' });
  await page.goto('/');
  await button(page, 'Change password').click();
  await page.getByLabel('Current password').fill(PASSWORD);
  for (const label of ['New password', 'Repeat it']) await page.getByLabel(label).fill(`${PASSWORD}!`);
  await page.keyboard.press('Enter');
  await page.getByText('Your password is changed').waitFor();
  expect((await page.request.post('/v1/session', { data: { name: 'viewer', password: `${PASSWORD}!` } })).ok()).toBe(
    true,
  );

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await button(page, 'Dark theme').click();
  await page.reload();
  await button(page, 'Dark theme').waitFor();
  expect(await background()).not.toBe(light);
});

browserTest("under authorize there is no sign-in form, and the host app's word decides", async () => {
  const { reprise } = await startApi();
  let role: 'viewer' | 'producer' | undefined;
  const { url, close } = await listen(
    '127.0.0.1',
    0,
    createApi(reprise, { authorize: () => role && { name: 'guest', role } }),
  );
  onTestFinished(() => close(0));
  const page = await openPage(url, { refusals: [401] });
  await page.goto('/');
  await page.getByRole('heading', { name: 'You are signed out' }).waitFor();
  expect(await page.locator('input').count()).toBe(0);

  role = 'viewer';
  await button(page, 'Try again').click();
  await page.getByText('Add your first job').waitFor();
  expect(await button(page, 'Sign out').count()).toBe(0);

  role = 'producer';
  await page.reload();
  await page.getByText('This page needs the role viewer').waitFor();
});
