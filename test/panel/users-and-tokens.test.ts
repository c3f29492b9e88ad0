import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { PASSWORD } from '../support/visitor.ts';
import { seeText } from './see-text.ts';

const OTHER_PASSWORD = 'another long password';

async function fillPasswords(page: Page, label: string, password: string) {
  for (const name of [label, 'Repeat it']) await page.getByLabel(name, { exact: true }).fill(password);
}

async function submit(page: Page, name: string) {
  await page.getByRole('dialog').getByRole('button', { name }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

browserTest('an admin adds a user, changes their role and password, and removes them', async () => {
  const { page, url, reprise } = await startPanel('admin', { refusals: [409] });
  const signIn = async (name: string, password: string) =>
    (await apiClient(url, null).post('/v1/session', { name, password })).json.role;
  const press = (user: string, name: string) =>
    page.getByRole('row', { name: user }).getByRole('button', { name }).click();
  await page.goto('/#/access');

  await press('admin', 'Remove');
  await page.getByRole('button', { name: 'Remove user' }).click();
  await seeText(page.getByRole('alert'), 'is the last admin');
  await page.keyboard.press('Escape');

  await page.getByRole('button', { name: 'Add user' }).click();
  await page.getByLabel('Name').fill('night/shift');
  await fillPasswords(page, 'Password', PASSWORD);
  await submit(page, 'Add user');
  expect(await signIn('night/shift', PASSWORD)).toBe('viewer');

  await press('night/shift', 'Change role');
  await page.getByLabel('Role', { exact: true }).selectOption('Operator');
  await submit(page, 'Change role');
  await press('night/shift', 'Set password');
  await fillPasswords(page, 'New password', OTHER_PASSWORD);
  await submit(page, 'Set password');
  expect(await signIn('night/shift', OTHER_PASSWORD)).toBe('operator');

  await press('night/shift', 'Remove');
  await submit(page, 'Remove user');
  await page.getByRole('row', { name: 'night/shift' }).waitFor({ state: 'detached' });
  expect(await reprise.users.get('night/shift')).toBeNull();

  await page.getByRole('button', { name: 'Change password' }).click();
  await page.getByLabel('Current password').fill(PASSWORD);
  await fillPasswords(page, 'New password', OTHER_PASSWORD);
  await submit(page, 'Change password');
  expect(await signIn('admin', OTHER_PASSWORD)).toBe('admin');
});

browserTest('a new token is shown once, and works until it is revoked', async () => {
  const { page, url } = await startPanel('admin');
  await page.goto('/#/access');
  await page.getByText('No API tokens').waitFor();
  await page.getByRole('button', { name: 'New token' }).click();
  await page.getByLabel('Name').fill('checkout');
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Copy token' }).click();
  await page.getByText('Copied the token').waitFor();
  const token = await page.evaluate(() => navigator.clipboard.readText());
  const whoAmI = () => apiClient(url, token).get('/v1/session');
  expect((await whoAmI()).json).toEqual({ kind: 'token', name: 'checkout', role: 'producer' });
  await expectAccessible(page);
  await submit(page, 'Close');
  expect(await page.content()).not.toContain(token);

  await page.getByRole('button', { name: 'Revoke' }).click();
  await submit(page, 'Revoke token');
  expect((await whoAmI()).status).toBe(401);
});
