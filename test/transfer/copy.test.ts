import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise, RawJson } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { createTestReprise, TestClock } from '../../src/testing/index.ts';
import { showEverything } from '../fixtures/show-everything.mjs';
import { numbers, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { connect, freshSchema, postgresUrl, query, urlWith } from '../support/postgres.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { runServe } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';
import { refusedWith, runDb, startDb } from './db-command.ts';

const FIXTURE = new URL('../fixtures/schema-1', import.meta.url);
const { madeAt, ids, token, shown } = JSON.parse(readFileSync(new URL(`${FIXTURE}.json`), 'utf8'));

const copy = (from: string, to: string, ...flags: string[]) => runDb('copy', '--from', from, '--to', to, ...flags);

function storedDatabase() {
  const path = join(tempFolder(), 'reprise.db');
  copyFileSync(new URL(`${FIXTURE}.db`), path);
  return path;
}

async function openAsStored(database: string) {
  const reprise = await createTestReprise({ database, clock: new TestClock(new Date(madeAt)) });
  onTestFinished(() => reprise.close());
  return reprise;
}

describe.skipIf(!postgresUrl)('reprise db copy', () => {
  it('moves an old database whole, and the copy carries on exactly as the file would', async () => {
    const [from, { schema, url }] = [storedDatabase(), freshSchema()];
    const { code, stdout, stderr } = await copy(from, postgresUrl as string, '--schema', schema);
    expect(code, stderr).toBe(0);
    expect(stdout).toContain(`Copied ${shown.jobs.length} jobs`);
    expect(stderr).toMatch(/░ 0% {2}0\/(\d+) rows.*█ 100% {2}\1\/\1 rows/s);

    const [file, copied] = [await openAsStored(from), await openAsStored(url)];
    expect(await showEverything(copied)).toMatchObject(shown);
    expect(await showEverything(copied)).toEqual(await showEverything(file));
    expect(await copied[INSIDE].tokenVerifier.verify(token)).toMatchObject({ role: 'admin' });
    expect(await copied.dlq.search({ q: 'pending' })).toMatchObject({ events: [{ id: ids.pending }] });

    const [expected, actual] = await Promise.all(
      [file, copied].map(async (reprise) => {
        const mail = reprise.queue('mail');
        const added = [await mail.add('again', { key: 'order-1' }), await mail.add('new')];
        mail.work(({ deliveryId, state }) => ({ deliveryId, state }));
        await reprise.dlq.replay(ids.pending);
        // The stored lease runs out here. A test clock does not stop for that by itself.
        await reprise.advance('30s');
        await reprise.advance('3h');
        const { jobs, stats } = await showEverything(reprise);
        return { added, jobs, stats };
      }),
    );
    expect(actual).toEqual(expected);
    expect(actual).toMatchObject({ added: [{ duplicate: true }, { duplicate: false }], stats: { retrying: 0 } });
  });

  it("keeps every byte over several pages, and leaves an application's own tables behind", async () => {
    const [from, { schema, url }] = [join(tempFolder(), 'app.db'), freshSchema()];
    const handle = new Database(from).exec('create table orders (id); create table reprise_notes (id)');
    const source = await createReprise({ database: handle });
    const large = numbers(10).map((number) => JSON.stringify(`${number}é😀\\`.repeat(100_000)));
    const texts = [EXACT_JSON, '"\\u0000\\ud800"', ...large, ...numbers(6000).map(String)];
    await source.queue('a "queue"/é').addMany(texts.map((text) => new RawJson(text)));
    await source.close();
    handle.close();

    expect(await copy(from, url)).toMatchObject({ code: 0 });
    const rows = await query(url, `select payload from ${schema}.reprise_jobs order by id`);
    expect(rows.filter(({ payload }, index) => payload !== texts[index])).toEqual([]);
    const copied = await openReprise(url);
    copied.queue('a "queue"/é').work(() => {});
    await waitForCounts(copied, { succeeded: texts.length, queued: 0 });
  });

  it('refuses a source that is in use or missing, and the wrong kind of database on either side', async () => {
    const [from, { schema, url }] = [storedDatabase(), freshSchema()];
    await openAsStored(from);
    expect(await copy(from, url)).toEqual(refusedWith('is in use'));
    expect(await copy(`${from}2`, url)).toEqual(refusedWith('There is no file'));
    expect(await copy(from, `${from}2`)).toEqual(refusedWith('--to must be a postgres:// URL'));
    expect(await copy(urlWith(url, { password: 'open-sesame' }), url)).toEqual(refusedWith('must be a SQLite file'));
    expect(existsSync(`${from}2`)).toBe(false);
    expect(await query(url, 'select 1 from pg_namespace where nspname = $1', [schema])).toEqual([]);
  });

  it('refuses a target that is being served or holds jobs, and takes one that was merely started', async () => {
    const [from, { url }] = [storedDatabase(), freshSchema()];
    const early = await openReprise(url);
    early.queue('mail').work(() => {});
    await early[INSIDE].engine.publish();
    expect(await copy(from, url)).toEqual(refusedWith('Reprise is running on the target'));
    await early.close();
    expect(await copy(from, url)).toMatchObject({ code: 0 });
    expect(await copy(from, url)).toEqual(refusedWith('already holds a Reprise installation'));
    expect(await showEverything(await openAsStored(url))).toMatchObject(shown);
  });

  it('when killed, leaves a target that the server refuses, and can be run again', async () => {
    const [from, { schema, url }] = [storedDatabase(), freshSchema()];
    await (await openReprise(url)).close();
    // A trigger holds the copy at a table that comes after the jobs.
    const holder = await connect(url);
    await holder.query(`
      create function ${schema}.hold() returns trigger language plpgsql
        as 'begin perform pg_advisory_xact_lock(hashtext(tg_table_schema)); return null; end';
      create trigger hold before insert on ${schema}.reprise_attempts execute function ${schema}.hold();
      select pg_advisory_lock(hashtext('${schema}'))`);
    const interrupted = startDb('copy', '--from', from, '--to', url);
    await waitFor(async () => expect(await query(url, `select 1 from ${schema}.reprise_jobs`)).not.toEqual([]));
    await expect(createReprise({ database: url })).rejects.toThrow('has not finished');
    await interrupted.stop('SIGKILL');
    await holder.query('select pg_advisory_unlock_all()');

    const { exited, output } = runServe(tempFolder(), { REPRISE_DATABASE: url });
    expect({ code: await exited, ...output }).toEqual(refusedWith('Run "reprise db copy" again'));
    expect(await copy(from, url)).toMatchObject({ code: 0 });
    expect(await showEverything(await openAsStored(url))).toMatchObject(shown);
  });
});
