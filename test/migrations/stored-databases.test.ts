import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createFirstToken } from '../../src/access/tokens.ts';
import { STATUSES } from '../../src/core/jobs/status.ts';
import { type Job, RawJson } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { createTestReprise, TestClock } from '../../src/testing/index.ts';
import { showEverything } from '../fixtures/show-everything.mjs';
import { startReceiver } from '../support/receiver.ts';
import { tempFolder } from '../support/temp-folder.ts';

const FIXTURES = new URL('../fixtures/', import.meta.url);
const names = readdirSync(FIXTURES).flatMap((file) => /^(.+)\.db$/.exec(file)?.[1] ?? []);

describe.each(names)('The stored database %s', (name) => {
  const { madeAt, ids, deliveryIds, token, shown } = JSON.parse(
    readFileSync(new URL(`${name}.json`, FIXTURES), 'utf8'),
  );

  async function open() {
    const database = join(tempFolder(), 'reprise.db');
    copyFileSync(new URL(`${name}.db`, FIXTURES), database);
    const reprise = await createTestReprise({ database, clock: new TestClock(new Date(madeAt)) });
    onTestFinished(() => reprise.close());
    return reprise;
  }

  it('shows all that it showed when it was made', async () => {
    const reprise = await open();
    expect(await showEverything(reprise)).toMatchObject(shown);
    for (const status of STATUSES) expect(shown.stats[status], status).toBeGreaterThan(0);
  });

  it('still knows its search keys, its held keys and its token', async () => {
    const reprise = await open();
    const mail = reprise.queue('mail');
    const request = new RawJson((await reprise.job(ids.succeeded))?.payloadText ?? '');
    expect(await reprise.dlq.search({ q: 'pending' })).toMatchObject({ events: [{ id: ids.pending }] });
    expect(await mail.add(1, { key: 'order-1' })).toEqual({ id: ids.retrying, duplicate: true });
    expect(await mail.add(request, { idempotencyKey: 'request-1' })).toEqual({ id: ids.succeeded, duplicate: true });
    expect(await reprise[INSIDE].tokenVerifier.verify(token)).toMatchObject({ role: 'admin' });
    expect(await createFirstToken(reprise[INSIDE].engine.runtime.store)).toBeNull();
  });

  it('gives a repeat of an old failure the same cause', async () => {
    const reprise = await open();
    const { dlq } = reprise;
    const { id } = await reprise.queue('mail').addFailed(1, { message: 'Busy', code: 503, step: 'send' });
    expect((await dlq.get(id))?.causeId).toBe((await dlq.get(ids.retrying))?.causeId);
  });

  it('shows its causes, and its replay in progress', async () => {
    const { dlq } = await open();
    expect((await dlq.causes({ queue: 'mail' })).items).toMatchObject([
      { pattern: 'No such mailbox', step: 'send', counts: { pending: 2, retrying: 2, replaying: 1, discarded: 1 } },
      { pattern: 'Busy', errorDetail: '503', counts: { retrying: 1, resolved: 1 } },
    ]);
    expect((await dlq.replays()).items[0]).toMatchObject({ status: 'running', total: 3, failed: 1, left: 2 });
  });

  it.runIf(ids.edited)('still knows what it has edited and imported', async () => {
    const reprise = await open();
    const { dlq } = reprise;
    const exported = [];
    for await (const entry of await dlq.export({ queue: 'orders' })) exported.push(entry);
    expect(await dlq.import(exported)).toEqual({ imported: 0, duplicates: 4 });
    const sent: string[] = [];
    reprise.queue('orders').work(({ deliveryId }) => sent.push(deliveryId));
    await dlq.replayMany([ids.edited, exported[3].id]);
    await reprise.drain();
    expect(sent).toEqual([deliveryIds[ids.edited], 'msg_elsewhere_1_r1']);
  });

  it.runIf(ids.message)('resumes a message with its bytes, ahead of a later job of its order key', async () => {
    const reprise = await open();
    const invoices = reprise.queue('invoices', { groups: true, order: true, resume: true, body: 'any' });
    const runs: unknown[] = [];
    invoices.work(async ({ body, headers, step }) => {
      runs.push([[...body], headers, await step('charge', () => 'charged again')]);
    });
    await invoices.add(1, { group: 'acme', orderKey: 'o-1' });
    await reprise.drain();
    await reprise.dlq.replay(ids.message);
    await reprise.drain();
    expect(runs).toEqual([
      [[37, 0, 255], { source: 'shop' }, { charge: 7 }],
      [[49], {}, 'charged again'],
    ]);
  });

  it.runIf(ids.run)('carries on with its schedules, and sends the notifications that were waiting', async () => {
    const reprise = await open();
    const slack = await startReceiver();
    const payloads: string[] = [];
    reprise.channel('ops', { slack: { url: slack.url }, events: [] });
    reprise.queue('reports').work(({ payloadText }) => payloads.push(payloadText));
    await reprise.dlq.resumeQueue('reprise:notify:ops');
    await reprise.advance('2d');
    expect([payloads, slack.requests.length]).toEqual([['{"n":9007199254740993}'], 2]);
    expect((await reprise.schedules.history('suspended')).items).toMatchObject([
      { error: 'No data', run: { jobId: ids.run } },
    ]);
  });

  it('carries on with its retries, its replays and its lost lease', async () => {
    const reprise = await open();
    const runs = new Map<string, Pick<Job, 'state' | 'deliveryId'> & { at: number }>();
    for (const queue of ['mail', 'sms']) {
      reprise.queue(queue).work(({ id, state, deliveryId }) => {
        runs.set(id, { state, deliveryId, at: reprise.clock.now() - madeAt });
      });
    }
    const added = await reprise.queue('mail').add('new');
    await reprise.advance('1d');
    const ran = ['replaying', 'held-1', 'held-2', 'running', 'retrying', 'snoozed', 'queued'];
    expect([...runs.keys()].sort()).toEqual([added.id, ...ran.map((label) => ids[label])].sort());
    expect(runs.get(ids['held-2'])).toMatchObject({ at: 20_000, deliveryId: deliveryIds[ids['held-2']] });
    expect(runs.get(ids.snoozed)).toMatchObject({ state: { request: 7 } });
    const counts = { succeeded: 5, resolved: 5, pending: 2, discarded: 1, queued: 0 };
    expect(await reprise.dlq.stats({ queue: 'mail' })).toMatchObject(counts);
    expect((await reprise.dlq.replays()).items[0]).toMatchObject({ status: 'finished', resolved: 2, failed: 1 });

    await reprise.dlq.removeMatching({ filter: { status: 'all' }, confirmCount: (await reprise.dlq.stats()).total });
    await reprise.advance('7d');
    const left = (await reprise.dlq.jobs()).items.filter(({ queue }) => !/^(reports|reprise:)/.test(queue));
    expect(left).toMatchObject([{ id: ids.paused }]);
  });
});
