import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { createReprise, PermanentError } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { startInstallation } from '../cli/installation.ts';
import { seeText } from '../panel/see-text.ts';
import { apiClient } from '../support/api-client.ts';
import { browserTest, startPanel } from '../support/browser.ts';
import { openFresh } from '../support/live-reprise.ts';
import { MemoryBroker } from '../support/memory-broker.ts';
import { startApi } from '../support/start-api.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';
import { findInStore } from './find-in-store.ts';

const ADDRESS = 'someone@shop.example';
const CARD = '4242424242424242';

test("viewers see no value that an operator's request named", async () => {
  const { reprise, url, fail, post, get } = await startApi();
  await fail({ user_id: ADDRESS });
  await post('/v1/admin/dlq/replay-matching', { filter: { q: ADDRESS }, patch: { to: ADDRESS }, confirm_count: 1 });
  for (const filter of [{ text: ADDRESS }, { group: ADDRESS }, { order_key: ADDRESS }, { status: ADDRESS }])
    await post('/v1/admin/dlq/discard-matching', { filter, dry_run: true });
  await post(`/v1/admin/dlq/${ADDRESS}/discard`, {});
  const viewer = apiClient(url, (await reprise.tokens.create({ name: 'viewer', role: 'viewer' })).token);
  for (const path of ['/v1/admin/audit', '/v1/admin/replays']) {
    expect(JSON.stringify((await get(path)).json)).toContain(ADDRESS);
    expect(JSON.stringify((await viewer.get(path)).json)).toMatch(/^(?!.*someone).*"q":"\[hidden]"/);
  }
});

test('a card number is stored nowhere but in the payload and the result', async () => {
  const { reprise, orders } = await startApi();
  const events: unknown[] = [];
  reprise.on('pending', (event) => events.push(event));
  orders.work((job) => {
    if (job.payload === 'result') return { id: CARD };
    job.log('Charging', { CARD });
    job.recordResponse(402, JSON.stringify({ message: `No funds on ${CARD}` }));
    throw new PermanentError(`Declined ${CARD}`);
  });
  await orders.add('error');
  await reprise.drain();
  expect(JSON.stringify(events)).toContain('Declined [card number]');
  expect(await findInStore(reprise[INSIDE].engine.runtime.store, null, CARD)).toEqual([]);
  const { id } = await orders.add('result');
  await reprise.drain();
  expect(await reprise.job(id)).toMatchObject({ result: { id: CARD } });
});

test('the CLI says that a removal is no erasure, and erases what it left', async () => {
  const { ok, json, refused, orders } = await startInstallation();
  await orders.addFailed({ user_id: ADDRESS }, { message: 'Down', permanent: true });
  await orders.add({ user_id: ADDRESS });
  await orders.add({ copy_to: ADDRESS });
  expect(await ok(`dlq remove --status all -q ${ADDRESS} --yes`)).toMatch(/Deleted 1 entry.*queued.*reprise erase/s);
  expect(await refused('erase --yes')).toContain('must say whose jobs');
  expect(await refused(`erase -q ${ADDRESS}`)).toContain('add --yes');
  expect(await ok(`erase -q ${ADDRESS} --yes`)).toMatch(/Erased 1 job.*Not erased: 1 other job/s);
  expect(await json(`erase --where copy_to=${ADDRESS} --yes`)).toMatchObject({ erased: 1 });
  expect(await ok('audit --json')).not.toContain(ADDRESS);
});

browserTest('an admin erases a person in the panel', async () => {
  const { page, reprise, orders } = await startPanel('admin');
  await orders.addMany([{ user_id: ADDRESS }, { user_id: ADDRESS }, { user_id: 'other' }]);
  await page.goto('/#/erasure');
  await page.getByLabel('Search key').fill(ADDRESS);
  await page.getByRole('button', { name: 'Count the jobs' }).click();
  await seeText(page.getByRole('dialog'), 'Erase 2 jobs?');
  await page.getByRole('button', { name: 'Erase for good' }).click();
  await seeText(page.getByRole('main'), 'Erased 2 jobs.');
  expect(await reprise.dlq.jobs()).toMatchObject({ total: 1 });
});

test("an app's own SQLite file is rewritten only if that renumbers none of its rows", async () => {
  const database = new Database(join(tempFolder(), 'app.db'));
  database.exec('create table notes (text)');
  const reprise = await createReprise({ database });
  onTestFinished(() => reprise.close().then(() => void database.close()));
  await reprise.queue('mail').add({ user_id: ADDRESS });
  const filter = { q: ADDRESS };
  expect((await reprise.dlq.erase({ filter, confirmCount: 1 })).warning).toContain('your table notes');
  database.exec('drop table notes; create table notes (id integer primary key, text)');
  expect((await reprise.dlq.erase({ filter, confirmCount: 0 })).warning).toBeNull();
  expect(await findInStore(reprise[INSIDE].engine.runtime.store, database.name, ADDRESS)).toEqual([]);
});

describeEachAddressableStore('A bridge', (store) => {
  test('does not copy an erased message again', async () => {
    const { reprise, database } = await openFresh(store);
    const broker = new MemoryBroker();
    reprise.queue('q', { bridge: broker.bridge() });
    const deliver = async () => {
      broker.add(JSON.stringify({ user_id: ADDRESS }), { key: ADDRESS, headers: { to: ADDRESS } });
      await waitFor(() => expect(broker.letters).toEqual([]));
    };
    await deliver();
    expect(await reprise.dlq.erase({ filter: { q: ADDRESS }, confirmCount: 1 })).toMatchObject({ erased: 1 });
    await deliver();
    expect(await findInStore(reprise[INSIDE].engine.runtime.store, database, ADDRESS)).toEqual([]);
  });
});
