import { expect, test } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { range } from '../conformance/instance.ts';
import { apiClient } from '../support/api-client.ts';
import { databaseBytes, folderWithConfig, startServe } from '../support/server-process.ts';
import { startApi } from '../support/start-api.ts';
import { PASSWORD, visitor } from '../support/visitor.ts';

async function withUser(password = PASSWORD) {
  const api = await startApi();
  await api.reprise.users.create({ name: 'oncall', role: 'admin', password });
  return { ...api, handler: createHandler(api.reprise, { accounts: true }) };
}

test('an unknown name is answered and throttled as a known one is, and a reset lifts the block', async () => {
  const { reprise, handler } = await withUser();
  const stranger = visitor(handler);
  const answers = async (name: string) => {
    const replies = await Promise.all(range(11).map(() => stranger.signIn(name, 'a guess')));
    return replies.map(({ status, headers, text }) => `${status} ${[...headers]} ${text}`).sort();
  };
  expect(await answers('nobody')).toEqual(await answers('oncall'));
  expect((await stranger.signIn('oncall')).status).toBe(429);

  // A browser in which one user has signed in gets no extra tries at another user's password.
  await reprise.users.create({ name: 'other', role: 'viewer', password: PASSWORD });
  await stranger.signIn('other');
  expect((await stranger.signIn('oncall')).status).toBe(429);

  await reprise.users.update('oncall', { password: PASSWORD });
  expect((await stranger.signIn('oncall')).status).toBe(200);
});

test('a session does not allow endless guesses at its password', async () => {
  const browser = visitor((await withUser()).handler);
  await browser.signIn('oncall');
  const guess = () => browser.send('POST', '/v1/password', { current_password: 'a guess', new_password: PASSWORD });
  const statuses = (await Promise.all(range(11).map(guess))).map(({ status }) => status);
  expect(statuses.sort()).toEqual([...Array(10).fill(403), 429]);
});

test('a password matches however its letters are composed', async () => {
  const { handler } = await withUser('crème brûlée à volonté'.normalize('NFD'));
  expect((await visitor(handler).signIn('oncall', 'crème brûlée à volonté'.normalize('NFC'))).status).toBe(200);
});

test.each([
  ['http://reprise.test', {}, ''],
  ['https://reprise.test', {}, ' Secure;'],
  ['http://reprise.test', { 'x-forwarded-proto': 'https' }, ' Secure;'],
  ['http://reprise.test', { origin: 'https://reprise.test' }, ' Secure;'],
])('the cookies set at %s with %o', async (origin, headers, secure) => {
  const reply = await visitor((await withUser()).handler, headers, origin).signIn('oncall');
  expect(reply.headers.getSetCookie().map((line) => line.replace(/_\w{12}=\w{48}/, ''))).toEqual([
    `reprise_session; Max-Age=3196800; HttpOnly;${secure} SameSite=Strict`,
    `reprise_device; Max-Age=31536000; HttpOnly;${secure} SameSite=Strict`,
  ]);
});

test('a write from another site is refused, with a session, with authorize and at sign-in', async () => {
  const { reprise, handler } = await withUser();
  const browser = visitor(handler);
  await browser.signIn('oncall');
  const mounted = visitor(createHandler(reprise, { authorize: () => ({ name: 'oncall', role: 'admin' }) }));
  const pause = (headers: Record<string, string>) =>
    Promise.all([browser, mounted].map((caller) => caller.send('POST', '/v1/admin/queues/orders/pause', {}, headers)));

  const foreign: Record<string, string>[] = [
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site', origin: 'http://reprise.test' },
    { origin: 'http://reprise.test:8080' },
    { origin: 'http://reprise.test.example' },
    { origin: 'http://reprise.test:8080', 'content-type': 'text/plain; application/json' },
    { origin: 'http://reprise.test:8080', 'content-type': 'application/json', 'sec-fetch-site': 'same-site' },
    { origin: 'http://other.test', 'content-type': 'application/json' },
    { origin: 'http://reprise.test:8080', authorization: 'Bearer of-a-gateway' },
    { origin: 'null' },
  ];
  for (const headers of foreign) {
    for (const reply of [...(await pause(headers)), await visitor(handler, headers).signIn('oncall')])
      expect([reply.status, reply.json.error.code]).toEqual([403, 'cross_site']);
    expect((await browser.send('GET', '/v1/session', undefined, headers)).status).toBe(200);
  }
  expect((await reprise.dlq.queue('orders')).paused).toBe(false);

  const own: Record<string, string>[] = [
    { 'sec-fetch-site': 'same-origin', origin: 'https://proxy.test' },
    { origin: 'http://reprise.test' },
    { origin: 'http://proxy.test', 'x-forwarded-host': 'proxy.test' },
    { origin: 'http://reprise.test:8080', 'content-type': 'application/json' },
    { origin: 'http://proxy.test:8080', 'x-forwarded-host': 'proxy.test', 'content-type': 'application/json' },
    { authorization: 'Bearer of-a-gateway' },
    { authorization: 'Basic Zm9yOnByb3h5' },
  ];
  for (const headers of own) expect(await pause(headers)).toMatchObject([{ status: 200 }, { status: 200 }]);
});

test('only the first start prints the setup link, which still works after a restart', async () => {
  const folder = folderWithConfig('queues:\n  orders:');
  const start = async () => {
    const server = await startServe(folder);
    return { ...server, code: server.output.stdout.split(`${server.url}/#/setup/`)[1]?.split('\n')[0] };
  };
  const first = await start();
  await first.stop();
  const second = await start();
  const stranger = apiClient(second.url, null);
  const setUp = (code: string) => stranger.post('/v1/setup', { code, name: 'oncall', password: PASSWORD });
  expect(second.code).toBeUndefined();
  const cookies = (await setUp(first.code)).headers.getSetCookie().map((line) => line.split(';')[0]);
  const session = await stranger.send('GET', '/v1/session', undefined, { cookie: cookies.join('; ') });
  expect(session.json).toEqual({ kind: 'user', name: 'oncall', role: 'admin' });
  // A token's secret in place of its id is a natural slip.
  await apiClient(second.url, first.token).send('DELETE', `/v1/admin/tokens/${first.token}`);
  await second.stop();
  expect(second.output.stderr).toContain('/v1/admin/tokens/');
  for (const secret of [PASSWORD, first.code, first.token])
    expect(databaseBytes(folder) + second.output.stderr).not.toContain(secret);
  expect((await start()).output.stdout).not.toContain('setup');
});
