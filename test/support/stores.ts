import { join } from 'node:path';
import { afterAll, describe, onTestFinished } from 'vitest';
import { d1Driver } from '../../src/store/d1/d1-driver.ts';
import type { Driver } from '../../src/store/driver.ts';
import { postgresDriver } from '../../src/store/postgres/postgres-driver.ts';
import { sqliteDriver } from '../../src/store/sqlite/sqlite-driver.ts';
import { LocalD1 } from './local-d1.ts';
import { freshSchema, postgresUrl } from './postgres.ts';
import { tempFolder } from './temp-folder.ts';

/** An empty database that lasts until the running test ends. */
export interface TestDatabase<Address = string | null> {
  /** What `createReprise` or another process opens. Null for a store that is reached only through a binding. */
  readonly database: Address;
  /** A new connection, closed when the test ends. `now` replaces the database's clock. */
  driver(now?: () => number): Driver;
}

/** One kind of database that Reprise runs on. */
export interface TestStore<Address = string | null> {
  readonly name: string;
  /** Whether this machine has no server for it. */
  readonly missing?: boolean;
  create(): Promise<TestDatabase<Address>>;
  /** Ends whatever the tests of one suite have shared. */
  stop?(): Promise<void>;
}

function closedAfterTest(driver: Driver) {
  onTestFinished(() => driver.close());
  return driver;
}

/** The SQLite store, for the tests that need only some database. */
export const sqlite: TestStore<string> = {
  name: 'SQLite',
  async create() {
    const database = join(tempFolder(), 'reprise.db');
    return { database, driver: (now) => closedAfterTest(sqliteDriver(database, now)) };
  },
};

/** The PostgreSQL store, for the tests that are about it alone. */
export const postgres: TestStore<string> = {
  name: 'PostgreSQL',
  missing: postgresUrl === null,
  async create() {
    const { schema, url } = freshSchema();
    return { database: url, driver: (now) => closedAfterTest(postgresDriver(url, schema, now)) };
  },
};

const localD1 = new LocalD1();

const d1: TestStore<null> = {
  name: 'D1',
  async create() {
    const binding = await localD1.create();
    return { database: null, driver: (now) => closedAfterTest(d1Driver(binding, now)) };
  },
  stop: () => localD1.stop(),
};

const addressableStores: TestStore<string>[] = [sqlite, postgres];
const stores: TestStore[] = [...addressableStores, d1];

function describeEach<Address>(list: TestStore<Address>[]) {
  return (title: string, define: (store: TestStore<Address>) => void) => {
    for (const store of list) {
      describe.skipIf(store.missing)(`${title} on ${store.name}`, () => {
        afterAll(() => store.stop?.());
        define(store);
      });
    }
  };
}

/** Defines a suite once for every store. */
export const describeEachStore = describeEach(stores);

/** Defines a suite once for every store that has a `database` string. */
export const describeEachAddressableStore = describeEach(addressableStores);
