import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import sql, { raw } from 'sql-template-tag';
import { expect, it, onTestFinished } from 'vitest';
import { INSIDE } from '../../src/library/reprise.ts';
import { firstSchema } from '../../src/store/migrations/001-first-schema.ts';
import { flowControl } from '../../src/store/migrations/002-flow-control.ts';
import { access } from '../../src/store/migrations/003-access.ts';
import { incidents } from '../../src/store/migrations/004-incidents.ts';
import { schedules } from '../../src/store/migrations/005-schedules.ts';
import { recentEntries } from '../../src/store/migrations/006-recent-entries.ts';
import { compactIndexes } from '../../src/store/migrations/007-compact-indexes.ts';
import { Store } from '../../src/store/store.ts';
import { createTestReprise, TestClock } from '../../src/testing/index.ts';
import { startTestReprise } from '../../src/testing/test-reprise.ts';
import { describeEachStore } from '../support/stores.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { findInStore } from './find-in-store.ts';

const ADDRESS = 'someone@shop.example';
const CARD = '4242 4242 4242 4242';
const SCHEMA_7 = [firstSchema, flowControl, access, incidents, schedules, recentEntries, compactIndexes];

describeEachStore('A database of schema 7', (store) => {
  it('gets its card numbers masked, and its audit values moved to where they can be erased', async () => {
    const database = await store.create();
    const old = new Store(database.driver());
    await old.migrate([{ sql: raw('create table reprise_migrations (version integer primary key)') }]);
    for (const [index, migration] of SCHEMA_7.entries()) {
      const steps = [...migration(old.dialect), `insert into reprise_migrations values (${index + 1})`];
      await old.migrate(steps.map((step) => ({ sql: raw(step) })));
    }
    const notes = { logs: [{ offsetMs: 0, message: CARD }], response: { status: 402, body: `{"card":"${CARD}"}` } };
    const filter = { q: ADDRESS, status: 'all' };
    const statements = [
      sql`update reprise_counters set next = 10`,
      sql`insert into reprise_errors (id, refs, code, message, stack) values (1, 1, 'permanent', ${`Declined ${CARD}`}, ${CARD})`,
      sql`insert into reprise_attempts values (1, 1, 0, 0, 'failed', null, 1, ${JSON.stringify(notes)})`,
      sql`insert into reprise_audit values (2, 2, 'user:a', 'remove_matching', 'done', 2, ${JSON.stringify(filter)}, '[]', null)`,
      sql`insert into reprise_audit values (3, 3, 'user:a', 'remove', 'refused', 0, null, ${JSON.stringify([ADDRESS, 'job_1'])}, ${`No ${ADDRESS}.`})`,
    ];
    await old.write(statements.map((statement) => ({ sql: statement })));

    const reprise = await startTestReprise(database.driver(), new TestClock(), {});
    onTestFinished(() => reprise.close());
    expect(await findInStore(old, null, CARD)).toEqual([]);
    expect(await findInStore(old, null, '[card number]')).toEqual(['attempts', 'errors']);
    expect(await findInStore(old, null, ADDRESS)).toEqual(['audit_values']);
    expect((await reprise.dlq.audit()).items).toMatchObject([
      { targets: [ADDRESS, 'job_1'], message: `No ${ADDRESS}.` },
      { filter },
    ]);
    await reprise.dlq.erase({ filter: { q: ADDRESS }, confirmCount: 0 });
    expect(await findInStore(old, database.database, ADDRESS)).toEqual([]);
    expect((await reprise.dlq.audit({ target: 'job_1' })).items).toMatchObject([{ targets: ['[erased]', 'job_1'] }]);
  });
});

it('erases a job from the file that version 0.1.0 wrote', async () => {
  const database = join(tempFolder(), 'reprise.db');
  copyFileSync(new URL('../fixtures/schema-7.db', import.meta.url), database);
  const reprise = await createTestReprise({ database });
  onTestFinished(() => reprise.close());
  const { store } = reprise[INSIDE].engine.runtime;
  const [entry] = (await reprise.dlq.search({ q: 'pending' })).events;
  const text = (await reprise.job(entry?.id ?? ''))?.payloadText ?? '';
  expect(await findInStore(store, database, text)).toContain('file');
  expect(await reprise.dlq.erase({ filter: { q: 'pending' }, confirmCount: 1 })).toMatchObject({ erased: 1 });
  expect(await findInStore(store, database, text)).toEqual([]);
});
