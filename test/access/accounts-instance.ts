import { createHandler } from '../../src/http/index.ts';
import type { Role } from '../../src/index.ts';
import { openInstance } from '../conformance/instance.ts';
import type { TestStore } from '../support/stores.ts';
import { PASSWORD, visitor } from '../support/visitor.ts';

/** Two processes on one database, each serving the built-in accounts. */
export async function openAccounts(store: TestStore) {
  const instance = await openInstance(store);
  const { reprise } = instance;
  const { reprise: other } = await instance.another();
  const handler = createHandler(reprise, { accounts: true });
  return {
    ...instance,
    other,
    handler,
    otherHandler: createHandler(other, { accounts: true }),
    store: instance.engine.runtime.store,
    addUser: (name: string, role: Role = 'admin') => reprise.users.create({ name, role, password: PASSWORD }),
    /** A browser in which this user has signed in. */
    async browserOf(name: string) {
      const browser = visitor(handler);
      const { status, text } = await browser.signIn(name);
      if (status !== 200) throw new Error(text);
      return browser;
    },
  };
}
