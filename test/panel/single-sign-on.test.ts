import { execFileSync } from 'node:child_process';
import { request } from 'node:http';
import type { Page } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { readWorkerOptions } from '../../src/cloudflare/worker-options.ts';
import { createHandler, type OidcOptions } from '../../src/http/index.ts';
import { listen } from '../../src/server/listen.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { browserTest, expectAccessible, openPage } from '../support/browser.ts';
import { CLIENT, startIdentityProvider } from '../support/identity-provider.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { folderWithConfig, REPRISE, startServe } from '../support/server-process.ts';
import { PASSWORD, visitor } from '../support/visitor.ts';

const ROLES: OidcOptions['roles'] = [
  { claim: 'groups', value: 'platform', role: 'admin' },
  { claim: 'groups', value: 'billing', role: 'operator', queues: ['billing-*'] },
  { claim: 'email', value: 'olga@shop.example', role: 'viewer' },
];

async function signOn(page: Page, person?: string) {
  await page.getByRole('button', { name: 'Use single sign-on' }).click();
  if (person) await page.getByRole('link', { name: person }).click();
}

const signedInAs = (page: Page, name: string) => page.getByTitle(name).waitFor();

/** A handler under /ops. `remount` replaces it, as a restart with other options does. */
async function startMounted() {
  const port = await closedPort();
  const url = `http://127.0.0.1:${port}/ops`;
  const provider = await startIdentityProvider(`${url}/v1/sign-on-callback`);
  const reprise = await createTestReprise({ publicUrl: url });
  const errors: string[] = [];
  reprise.on('error', (error) => errors.push(String(error)));
  const mount = (change: Partial<OidcOptions> = {}) =>
    createHandler(reprise, {
      basePath: '/ops',
      accounts: true,
      oidc: { ...CLIENT, issuer: provider.issuer, roles: ROLES, ...change },
    });
  let handler = mount();
  const callbacks: { url: string; cookie: string }[] = [];
  const state = { holdCallbacks: false };
  const { close } = await listen('127.0.0.1', port, (given) => {
    if (!given.url.includes('callback')) return handler(given);
    callbacks.push({ url: given.url, cookie: given.headers.get('cookie') ?? '' });
    return state.holdCallbacks ? new Response('held') : handler(given);
  });
  onTestFinished(async () => {
    await close(0);
    await reprise.close();
  });
  return {
    url,
    provider,
    reprise,
    errors,
    callbacks,
    state,
    remount(change: Partial<OidcOptions>) {
      handler = mount(change);
    },
    /** Sends a callback by hand, and says where it leads and whether it opened a session. */
    async send(target: string, cookie: string) {
      const { headers } = await handler(new Request(target, { headers: { cookie } }));
      return [
        headers.get('location')?.split('#')[1],
        headers.getSetCookie().some((line) => line.startsWith('reprise_session')),
      ];
    },
    async newPage(hash = '') {
      const page = await openPage(url, { refusals: [401], otherOrigins: [provider.issuer] });
      await page.goto(`${url}/${hash}`);
      return page;
    },
  };
}

browserTest('under a path, a mapping gives the role and the scope, and the link that was opened is kept', async () => {
  const { url, reprise, newPage, remount } = await startMounted();
  const page = await newPage('#/queues');
  const session = async () => (await page.request.get(`${url}/v1/session`)).json();
  await page.getByLabel('Password').waitFor();
  await expectAccessible(page);
  await signOn(page, 'bill');
  await signedInAs(page, 'bill@shop.example');
  expect(page.url()).toBe(`${url}/#/queues`);
  expect(await session()).toMatchObject({ kind: 'sso', role: 'operator', queues: ['billing-*'] });
  const cookies = (await page.context().cookies()).filter(({ name }) => name.startsWith('reprise_'));
  expect(cookies).toMatchObject([{ path: '/ops/v1', httpOnly: true, sameSite: 'Strict' }]);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await signOn(page);
  await signedInAs(page, 'bill@shop.example');
  const { items } = await reprise.dlq.audit({ actor: 'bill@shop.example' });
  expect(items.map(({ action }) => action)).toEqual(['sign_in', 'sign_out', 'sign_in']);
  await page.goto('about:blank');
  const ended = await fetch(`${url}/v1/session`, { headers: { cookie: `${cookies[0].name}=${cookies[0].value}` } });
  expect(ended.status).toBe(401);

  remount({ roles: [{ claim: 'groups', value: 'billing', role: 'viewer' }] });
  expect((await session()).role).toBe('viewer');
  remount({ roles: [ROLES[0]] });
  expect((await session()).error.code).toBe('unauthorized');
  remount({});
  await reprise.advance('13h');
  expect((await session()).ended).toBe('expired');
});

browserTest('someone who cancels, or who matches no mapping, does not get in and is told why', async () => {
  const { url, reprise, newPage, remount, errors } = await startMounted();
  const page = await newPage();
  await signOn(page, 'cancel');
  await page.getByText('The identity provider did not sign you in.').waitFor();
  // This person's address has a mapping, but is not verified.
  await signOn(page, 'eve');
  await page.getByText('Your account has no role in Reprise.').waitFor();
  expect((await page.request.get(`${url}/v1/session`)).status()).toBe(401);
  expect((await reprise.dlq.audit()).items).toMatchObject([
    { actor: 'user:eve', action: 'sign_in', outcome: 'refused' },
  ]);

  remount({ clientSecret: 'a wrong secret' });
  await signOn(page);
  await page.getByText('Single sign-on failed.').waitFor();
  expect(errors).toEqual([expect.stringContaining('invalid_client')]);
});

browserTest("a replayed callback and another login's state are refused, and new keys are found", async () => {
  const { provider, newPage, callbacks, state, send } = await startMounted();
  state.holdCallbacks = true;
  for (const person of ['ada', 'bill']) {
    const page = await newPage();
    await signOn(page, person);
    await page.getByText('held').waitFor();
    await page.close();
  }
  const [ada, bill] = callbacks;
  const REFUSED = ['/sign-on/stale', false];
  const stateOf = (target: string) => new URL(target).searchParams.get('state') as string;
  expect(await send(ada.url, '')).toEqual(REFUSED);
  expect(await send(ada.url, bill.cookie)).toEqual(REFUSED);
  expect(await send(ada.url.replace(stateOf(ada.url), stateOf(bill.url)), bill.cookie)).toEqual(REFUSED);
  expect(await send(bill.url, bill.cookie)).toEqual(['/', true]);
  expect(await send(bill.url, bill.cookie)).toEqual(REFUSED);

  state.holdCallbacks = false;
  provider.rotateKeys();
  const page = await newPage();
  await signOn(page, 'ada');
  await signedInAs(page, 'ada@shop.example');
});

browserTest('two servers share a login, passwords are off, and the host has a way back in', async () => {
  // One server gets the start of a login, and the other gets everything else.
  const balancer = await startReceiver((response, { method, path, headers, body }) => {
    const { url } = servers[/sign-on($|\?)/.test(path) ? 0 : 1];
    request(url + path, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    )
      .on('error', () => response.destroy())
      .end(body);
  });
  const provider = await startIdentityProvider(`${balancer.url}/v1/sign-on-callback`);
  const oidc = { ...CLIENT, issuer: provider.issuer, roles: ROLES };
  const folder = folderWithConfig(JSON.stringify({ publicUrl: balancer.url, oidc, passwordSignIn: false }));
  const servers = await Promise.all([startServe(folder), startServe(folder)]);
  expect(servers.map(({ output }) => output.stdout).join()).not.toContain('#/setup');
  const page = await openPage(balancer.url, { refusals: [401], otherOrigins: [provider.issuer] });
  await page.goto('/');
  await page.getByRole('button', { name: 'Use single sign-on' }).waitFor();
  expect(await page.getByLabel('Password').count()).toBe(0);
  await signOn(page, 'ada');
  await signedInAs(page, 'ada@shop.example');

  provider.close();
  await page.getByRole('button', { name: 'Sign out' }).click();
  await signOn(page);
  await page.getByText('Single sign-on failed.').waitFor();
  execFileSync(REPRISE[0], [REPRISE[1], 'users', 'add', 'rescue', '--role', 'admin'], {
    cwd: folder,
    env: {},
    input: PASSWORD,
  });
  const rescue = await startServe(folder, { REPRISE_PASSWORD_SIGN_IN: 'true' }, ['--no-workers']);
  const [usual, spare] = [servers[0], rescue].map(({ url }) => visitor(fetch as never, {}, url));
  expect((await usual.signIn('rescue')).status).toBe(403);
  expect((await spare.signIn('rescue')).json.role).toBe('admin');
  for (const [name, value] of spare.cookies) usual.cookies.set(name, value);
  expect([await spare.check(), await usual.check()]).toEqual([200, 401]);
});

test('options that could not work are refused at start-up', async () => {
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  const oidc = { ...CLIENT, issuer: 'https://id.shop.example', roles: ROLES };
  const mount = (options: object) => () => createHandler(reprise, { accounts: true, ...options });
  expect(mount({ oidc })).toThrow('publicUrl');
  expect(mount({ oidc: { ...oidc, issuer: 'http://id.shop.example' } })).toThrow('must be an https:// URL');
  expect(mount({ oidc: { ...oidc, roles: [] } })).toThrow('must have a mapping');
  expect(mount({ passwordSignIn: false })).toThrow('only with oidc');
  expect(() => readWorkerOptions({ database: { batch() {} }, declare() {}, oidc } as never)).toThrow(
    'no single sign-on',
  );
});
