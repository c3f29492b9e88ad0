import { expect, it } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { PASSWORD, visitor } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';

const NEXT = 'another long password';

describeEachAddressableStore('Two servers on one database', (store) => {
  it('share sessions, roles and tokens, and each honours what the other revokes', async () => {
    const env = { REPRISE_DATABASE: (await store.create()).database, REPRISE_ADMIN_TOKEN: 'a-token-'.repeat(5) };
    const start = () => startServe(folderWithConfig('queues: {}'), env);
    let first = await start();
    const second = await start();
    /** One browser behind a load balancer: its cookies go to whichever server is named. */
    async function signIn(password: string) {
      let target = first;
      const browser = visitor(async (request) => {
        const { method, headers, url } = request;
        return fetch(target.url + new URL(url).pathname, { method, headers, body: (await request.text()) || null });
      });
      expect((await browser.signIn('on-call', password)).status).toBe(200);
      return (server: typeof first) => {
        target = server;
        return browser;
      };
    }
    const refusal = (ended: string) => ({ status: 401, json: { ended } });
    await second.post('/v1/admin/users', { name: 'on-call', password: PASSWORD, role: 'admin' });
    await second.post('/v1/admin/users', { name: 'owner', password: PASSWORD, role: 'admin' });
    const [laptop, phone, tablet] = [await signIn(PASSWORD), await signIn(PASSWORD), await signIn(PASSWORD)];

    expect((await laptop(second).get('/v1/admin/users')).status).toBe(200);
    await first.send('PATCH', '/v1/admin/users/on-call', { role: 'viewer' });
    expect((await laptop(second).get('/v1/admin/users')).status).toBe(403);

    // A copy of the cookie must die with the session.
    const copied = new Map(tablet(first).cookies);
    await tablet(second).send('DELETE', '/v1/session');
    for (const [name, value] of copied) tablet(first).cookies.set(name, value);
    expect(await tablet(first).get('/v1/session')).toMatchObject(refusal('revoked'));

    await first.stop('SIGKILL');
    first = await start();
    expect(await phone(first).check()).toBe(200);

    await laptop(second).send('POST', '/v1/password', { current_password: PASSWORD, new_password: NEXT });
    expect(await phone(first).get('/v1/session')).toMatchObject(refusal('password_changed'));
    expect(await laptop(first).check()).toBe(200);
    await first.send('DELETE', '/v1/admin/users/on-call');
    expect(await laptop(second).get('/v1/session')).toMatchObject(refusal('revoked'));

    const { id, token } = (await first.post('/v1/admin/tokens', { name: 'ci', role: 'viewer' })).json;
    const statusAt = async ({ url }: typeof first) => (await apiClient(url, token).get('/v1/session')).status;
    expect([await statusAt(first), await statusAt(second)]).toEqual([200, 200]);
    await first.send('DELETE', `/v1/admin/tokens/${id}`);
    expect(await statusAt(first)).toBe(401);
    // The other server trusts a token that it has just checked for up to a second.
    await waitFor(async () => expect(await statusAt(second)).toBe(401));
  });
});
