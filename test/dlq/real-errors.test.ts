import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { request } from 'undici';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { createTestReprise } from '../../src/testing/index.ts';
import { range } from '../conformance/instance.ts';
import { connect, postgresUrl } from '../support/postgres.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { tempFolder } from '../support/temp-folder.ts';

const VALUES = ['ann', 'Bob Smith', 'c-17', 'd@shop.example'];

/**
 * Each kind of error must give one cause, whatever value it mentions, and different kinds must give different causes.
 */
async function expectOneCauseEach(faults: Record<string, (value: string, n: number) => unknown>) {
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  const queue = reprise.queue<{ fault: string; n: number }>('work', { retry: { maxRetries: 0 } });
  queue.work(({ payload: { fault, n } }) => faults[fault](VALUES[n], n), { concurrency: 1 });
  const names = Object.keys(faults);
  await queue.addMany(names.flatMap((fault) => range(VALUES.length).map((n) => ({ fault, n }))));
  await reprise.drain();

  const found = [];
  for (const { id, pattern } of (await reprise.dlq.causes()).items) {
    const { events } = await reprise.dlq.search({ causeId: id });
    const jobs = await Promise.all(events.map((entry) => reprise.job(entry.id)));
    found.push({ pattern, faults: jobs.map((job) => JSON.parse(job?.payloadText ?? '').fault).join() });
  }
  const expected = names.map((name) => VALUES.map(() => name).join());
  expect(found.map(({ faults }) => faults).sort(), JSON.stringify(found, null, 1)).toEqual(expected.sort());
}

it("groups Node's own errors", () => {
  const folder = tempFolder();
  const nothing = JSON.parse('{}');
  return expectOneCauseEach({
    missingFile: (value) => readFile(join(folder, value)),
    folderAsFile: () => readFile(folder),
    noEmail: () => nothing.user.email,
    noPhone: () => nothing.user.phone,
    notJson: (value, n) => JSON.parse(`<a b="${value.repeat(1 + n)}">`),
    cutJson: (value) => JSON.parse(`{"name":"${value}`),
    badUrl: (value) => new URL(value),
    outOfRange: (_, n) => Buffer.alloc(-1 - n),
    badBigInt: (_, n) => BigInt(n + 0.5),
  });
});

it("groups undici's errors", async () => {
  const hangsUp = await startReceiver((response) => response.destroy());
  const silent = await startReceiver(() => {});
  await expectOneCauseEach({
    fetchRefused: async () => fetch(`http://127.0.0.1:${await closedPort()}/${randomUUID()}`),
    requestRefused: async () => request(`http://127.0.0.1:${await closedPort()}`),
    hungUp: (_, n) => request(`${hangsUp.url}/${n}`),
    timedOut: (_, n) => request(silent.url, { signal: AbortSignal.timeout(5 + n) }),
  });
});

it("groups zod's errors", () => {
  const order = z.strictObject({
    email: z.email(),
    phone: z.string(),
    items: z.array(z.object({ price: z.number() })),
  });
  const good = { email: 'a@shop.example', phone: '1', items: [] };
  return expectOneCauseEach({
    noEmail: (phone) => order.parse({ ...good, phone, email: undefined }),
    noPhone: () => order.parse({ ...good, phone: undefined }),
    badEmail: (value) => order.parse({ ...good, email: `${value} ` }),
    badPrice: (price, n) => order.parse({ ...good, items: [...range(n).map((price) => ({ price })), { price }] }),
    extraNote: (note) => order.parse({ ...good, note }),
    extraGift: (gift) => order.parse({ ...good, gift }),
  });
});

const USERS =
  'users (id integer primary key, email text not null unique, address1 text not null, address2 text not null)';

/** Faults that any SQL database refuses. */
async function sqlFaults(run: (text: string) => unknown) {
  const insert = (...row: unknown[]) => run(`insert into users values (${row.join()})`);
  await run(`create temporary table ${USERS}`);
  for (const [n, value] of VALUES.entries()) await insert(n, `'${value}'`, "''", "''");
  return {
    sameId: (_: string, n: number) => insert(n, "'new'", "''", "''"),
    sameEmail: (value: string) => insert(9, `'${value}'`, "''", "''"),
    noAddress1: (value: string) => insert(9, `'new ${value}'`, 'null', "''"),
    noAddress2: (value: string) => insert(9, `'new ${value}'`, "''", 'null'),
    badId: (value: string) => insert(`'${value}'`, "'new'", "''", "''"),
    noOrders: () => run('select * from orders'),
    noInvoices: () => run('select * from invoices'),
    noColumn: () => run('select phone from users'),
  };
}

it("groups SQLite's errors", async () => {
  const database = new Database(':memory:');
  onTestFinished(() => void database.close());
  await expectOneCauseEach(await sqlFaults((text) => database.exec(text)));
});

it.skipIf(!postgresUrl)("groups pg's errors", async () => {
  const client = await connect(postgresUrl as string);
  await expectOneCauseEach({
    ...(await sqlFaults((text) => client.query(text))),
    tooLarge: (_, n) => client.query('select $1::integer', [2 ** 40 + n]),
    badUuid: (value) => client.query('select $1::uuid', [value]),
  });
});
