import { raw } from 'sql-template-tag';
import { expect, it } from 'vitest';
import { issueSetupCode } from '../../src/access/setup.ts';
import { HOUR, MINUTE, range } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';
import { bearer, PASSWORD, visitor } from '../support/visitor.ts';
import { openAccounts } from './accounts-instance.ts';

const NEXT = 'another long password';

describeEachStore('Sessions', (kind) => {
  it('hold in every process with the current role, until a sign-out or for 7 days', async () => {
    const { reprise, addUser, browserOf, otherHandler, clock, dlq } = await openAccounts(kind);
    await addUser('Oncall', 'operator');
    const [first, second] = [await browserOf('ONCALL'), await browserOf('oncall')];
    const copy = visitor(otherHandler);
    for (const [name, value] of first.cookies) copy.cookies.set(name, value);
    await reprise.users.update('oncall', { role: 'viewer' });
    expect((await copy.get('/v1/session')).json).toEqual({ kind: 'user', name: 'Oncall', role: 'viewer' });

    expect((await first.send('DELETE', '/v1/session')).headers.get('set-cookie')).toContain('Max-Age=0');
    clock.skip(7 * 24 * HOUR - 1);
    expect([await copy.check(), await second.check()]).toEqual([401, 200]);
    clock.skip(1);
    expect(await second.get('/v1/session')).toMatchObject({ status: 401, json: { ended: 'expired' } });
    const { items } = await dlq.audit({ actor: 'user:Oncall' });
    expect(items.map(({ action }) => action)).toEqual(['sign_out', 'sign_in', 'sign_in']);
  });

  it('end with a change of password, a reset or a removal', async () => {
    const { reprise, addUser, browserOf } = await openAccounts(kind);
    await addUser('oncall', 'viewer');
    const [own, elsewhere] = [await browserOf('oncall'), await browserOf('oncall')];
    const change = (current: string) =>
      own.send('POST', '/v1/password', { current_password: current, new_password: NEXT });
    expect([(await change('a wrong guess')).status, await elsewhere.check()]).toEqual([403, 200]);
    expect([(await change(PASSWORD)).status, await own.check(), await elsewhere.check()]).toEqual([200, 200, 401]);
    expect((await elsewhere.get('/v1/session')).json.ended).toBe('password_changed');
    expect((await elsewhere.signIn('oncall')).status).toBe(401);

    await reprise.users.update('oncall', { password: PASSWORD });
    expect([await own.check(), (await own.signIn('oncall')).status]).toEqual([401, 200]);
    await reprise.users.remove('oncall');
    expect(await own.check()).toBe(401);
  });

  it('leave no secret in the database, and a device cookie signs nobody in', async () => {
    const { reprise, store, handler, addUser, browserOf } = await openAccounts(kind);
    const code = await issueSetupCode(store);
    const [settings] = await store.scan([{ sql: raw('select * from reprise_settings') }]);
    await addUser('oncall');
    const browser = await browserOf('oncall');
    await visitor(handler).signIn(PASSWORD, 'oncall');
    const { token } = await reprise.tokens.create({ name: 'ci', role: 'admin' });
    const tables = ['users', 'cookies', 'password_tries', 'tokens', 'audit'];
    const rows = await store.scan(tables.map((table) => ({ sql: raw(`select * from reprise_${table}`) })));
    const stored = JSON.stringify([settings, rows]);
    expect(stored).toContain('scrypt$32768,8,3$');
    for (const secret of [PASSWORD, token, code, ...browser.cookies.values()]) expect(stored).not.toContain(secret);

    const [[session], [, device]] = browser.cookies;
    browser.cookies.set(session, device);
    expect([await browser.check(), await visitor(handler, bearer(device)).check()]).toEqual([401, 401]);
  });

  it("are throttled across processes, which stops a stranger but not the user's own browser", async () => {
    const { reprise, handler, otherHandler, addUser, browserOf, clock } = await openAccounts(kind);
    await addUser('oncall');
    const own = await browserOf('oncall');
    await own.send('DELETE', '/v1/session');
    const guess = (index: number) => visitor(index % 2 ? handler : otherHandler).signIn('OnCall', 'a guess');
    const statuses = (await Promise.all(range(14).map(guess))).map(({ status }) => status);
    expect(statuses.sort()).toEqual([...Array(10).fill(401), ...Array(4).fill(429)]);

    clock.skip(14 * MINUTE);
    const blocked = await visitor(handler).signIn('oncall');
    expect([blocked.status, blocked.headers.get('retry-after')]).toEqual([429, '60']);
    expect((await own.signIn('oncall')).status).toBe(200);
    clock.skip(MINUTE);
    expect((await visitor(handler).signIn('oncall')).status).toBe(200);
    expect((await reprise.users.get('oncall'))?.lastSignInAt).toEqual(new Date(clock.now()));
  });

  it('that fail are audited, without what was typed, and no more than 20 times between sign-ins', async () => {
    const { handler, otherHandler, addUser, browserOf, clock, dlq } = await openAccounts(kind);
    const { id } = await addUser('Oncall');
    const guess = (name: string, index = 0) => visitor(index % 2 ? handler : otherHandler).signIn(name, 'a guess');
    const recorded = async () => (await dlq.audit({ action: 'sign_in', outcome: 'refused' })).items;
    for (const round of range(3)) {
      await Promise.all(range(8).flatMap((index) => [guess('ONCALL', index), guess(`typed ${round} ${index}`, index)]));
      clock.skip('400d');
    }
    const tally: Record<string, number> = {};
    for (const { actor, targets, message } of await recorded()) {
      const line = `${actor} [${targets}] ${message}`;
      tally[line] = (tally[line] ?? 0) + 1;
    }
    expect(tally).toEqual({
      [`anonymous [${id},Oncall] The password is wrong.`]: 19,
      [`anonymous [${id},Oncall] The password is wrong. No more are recorded until this user signs in.`]: 1,
      "anonymous [] The name is no user's.": 19,
      "anonymous [] The name is no user's. No more are recorded until a user signs in.": 1,
    });

    await browserOf('oncall');
    await Promise.all([guess('oncall'), guess('typed')]);
    expect(await recorded()).toHaveLength(42);
    expect((await dlq.audit({ target: 'Oncall', outcome: 'refused' })).total).toBe(21);
  });

  it('start with a setup code that works once, for a day, and only while there is no user', async () => {
    const { reprise, store, handler, otherHandler, clock } = await openAccounts(kind);
    const browsers = [visitor(handler), visitor(otherHandler)];
    const setUp = async (code: string | null, index = 0) =>
      (await browsers[index].send('POST', '/v1/setup', { code, name: `admin-${index}`, password: PASSWORD })).status;
    expect(await setUp('none was issued')).toBe(403);
    const [replaced, expired] = [await issueSetupCode(store), await issueSetupCode(store)];
    expect(await setUp(replaced)).toBe(403);
    clock.skip(24 * HOUR);
    expect(await setUp(expired)).toBe(403);

    const code = await issueSetupCode(store);
    const statuses = await Promise.all([setUp(code, 0), setUp(code, 1)]);
    expect(statuses.toSorted()).toEqual([200, 403]);
    expect((await browsers[statuses.indexOf(200)].get('/v1/admin/users')).json.items).toMatchObject([
      { role: 'admin' },
    ]);
    expect(await issueSetupCode(store)).toBeNull();
    expect((await reprise.dlq.audit()).items).toMatchObject([{ action: 'set_up' }]);
  });

  it('cannot start with a setup code from before the first user', async () => {
    const { store, handler, addUser } = await openAccounts(kind);
    const code = await issueSetupCode(store);
    await addUser('oncall');
    const reply = await visitor(handler).send('POST', '/v1/setup', { code, name: 'late', password: PASSWORD });
    expect(reply.status).toBe(403);
  });
});
