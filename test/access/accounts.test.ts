import { expect, it } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { MINUTE, openInstance, refusal, START } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';
import { bearer, PASSWORD, visitor } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';
import { openAccounts } from './accounts-instance.ts';

describeEachStore('Users and tokens', (kind) => {
  it('audits each change under the name of whoever made it', async () => {
    const { reprise, handler, dlq } = await openAccounts(kind);
    const { token } = await reprise.tokens.create({ name: 'ci', role: 'admin' });
    const ci = visitor(handler, bearer(token));
    const name = 'a/b ü@example.com';
    const { json: user } = await ci.send('POST', '/v1/admin/users', { name, role: 'viewer', password: PASSWORD });
    const changed = await ci.send('PATCH', `/v1/admin/users/${encodeURIComponent(name)}`, { role: 'operator' });
    expect(changed.json).toEqual({ ...user, role: 'operator' });
    await reprise.users.as('user:root').remove(user.id);
    expect(await reprise.users.list()).toEqual({ items: [], total: 0 });
    expect((await dlq.audit()).items.reverse()).toMatchObject([
      { actor: 'library', action: 'create_token', message: 'Role: admin.' },
      { actor: 'token:ci', action: 'create_user', targets: [user.id, name] },
      { actor: 'token:ci', action: 'update_user', message: 'Role: viewer to operator.' },
      { actor: 'user:root', action: 'remove_user' },
    ]);
  });

  it('refuses a name that is taken or misleading, a short password and an empty change', async () => {
    const { reprise, addUser, dlq } = await openAccounts(kind);
    const { users, tokens } = reprise;
    await addUser('oncall');
    await tokens.create({ name: 'ci', role: 'viewer' });
    await expect(addUser('OnCall')).rejects.toMatchObject(refusal('name_taken'));
    await expect(tokens.create({ name: 'ci', role: 'admin' })).rejects.toMatchObject(refusal('name_taken'));
    for (const name of ['', ' oncall', 'user_1', '..', 'a\u001b[2J', 'on\u200bcall'])
      await expect(addUser(name), name).rejects.toMatchObject(refusal('invalid_input'));
    await expect(users.update('oncall', { password: 'short' })).rejects.toThrow('at least 12 characters');
    await expect(users.update('oncall', {})).rejects.toMatchObject(refusal('invalid_input'));
    await expect(users.remove('nobody')).rejects.toMatchObject(refusal('not_found'));
    expect((await dlq.audit()).total).toBe(2);
  });

  it('keeps the last admin, even when two go at once', async () => {
    const { reprise, other, addUser } = await openAccounts(kind);
    await addUser('first');
    await expect(reprise.users.remove('first')).rejects.toMatchObject(refusal('last_admin'));
    await expect(reprise.users.update('first', { role: 'operator' })).rejects.toMatchObject(refusal('last_admin'));
    await addUser('second');
    for (let round = 0; round < 10; round++) {
      for (const name of ['first', 'second']) await reprise.users.update(name, { role: 'admin' });
      const results = await Promise.allSettled([
        reprise.users.update('first', { role: 'viewer' }),
        round < 9 ? other.users.update('second', { role: 'viewer' }) : other.users.remove('second'),
      ]);
      expect(results.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: refusal('last_admin') }]);
      expect((await reprise.users.list()).items.filter(({ role }) => role === 'admin')).toHaveLength(1);
    }
  });

  it('changes nothing if the audit record cannot be written', async () => {
    const { reprise, another } = await openInstance(kind);
    await reprise.users.create({ name: 'oncall', role: 'viewer', password: PASSWORD });
    await reprise.tokens.create({ name: 'ci', role: 'viewer' });
    const before = [await reprise.users.list(), await reprise.tokens.list()];
    const { reprise: failing } = await another({
      wrap: (driver) => ({
        ...driver,
        // Writing the same record twice fails, because its id is already taken.
        run: (mode, list) => driver.run(mode, [...list, ...list.filter(({ name }) => name === 'insertAuditRecord')]),
      }),
    });
    await expect(failing.users.create({ name: 'new', role: 'viewer', password: PASSWORD })).rejects.toThrow();
    await expect(failing.users.update('oncall', { role: 'admin' })).rejects.toThrow();
    await expect(failing.users.remove('oncall')).rejects.toThrow();
    await expect(failing.tokens.create({ name: 'new', role: 'viewer' })).rejects.toThrow();
    await expect(failing.tokens.revoke('ci')).rejects.toThrow();
    expect([await reprise.users.list(), await reprise.tokens.list()]).toEqual(before);
  });

  it('shows a token once, notes its use, and ends it in every process', async () => {
    const { reprise, handler, otherHandler, clock } = await openAccounts(kind);
    const { token, ...listed } = await reprise.tokens.create({ name: 'ci', role: 'producer' });
    expect(await reprise.tokens.list()).toEqual({ items: [{ ...listed, lastUsedAt: null }], total: 1 });
    const [here, there] = [visitor(handler, bearer(token)), visitor(otherHandler, bearer(token))];
    expect((await here.get('/v1/session')).json).toEqual({ kind: 'token', name: 'ci', role: 'producer' });
    expect((await reprise.tokens.get('ci'))?.lastUsedAt).toEqual(new Date(START));
    clock.skip(MINUTE);
    expect(await there.check()).toBe(200);
    expect((await reprise.tokens.get(listed.id))?.lastUsedAt).toEqual(new Date(START + MINUTE));

    await reprise.tokens.revoke(listed.id);
    expect(await here.check()).toBe(401);
    await waitFor(async () => expect(await there.check()).toBe(401));
  });

  it('lets the host reset the password of an admin who is locked out', async () => {
    const { other, handler, addUser, dlq } = await openAccounts(kind);
    await addUser('oncall');
    const host = visitor(createHandler(other, { authorize: () => ({ name: 'root', role: 'admin' }) }));
    await host.send('PATCH', '/v1/admin/users/oncall', { password: 'a brand new password' });
    expect((await visitor(handler).signIn('oncall', 'a brand new password')).status).toBe(200);
    expect((await dlq.audit({ actor: 'user:root' })).items).toMatchObject([{ message: 'New password.' }]);
  });
});
