import { describe, expect, it } from 'vitest';
import { gate, historyOf, openReprise, waitForJob } from '../support/live-reprise.ts';
import { freshDatabase, query, superuserUrl } from '../support/postgres.ts';
import { runModule } from '../support/script-process.ts';

const MINUTE = 60_000;

/** A worker on a host whose clock is wrong. It adds a job for now and one for later, and holds every job it runs. */
function skewedWorker(database: string, skewMs: number) {
  return runModule(`
    const { now } = Date;
    Date.now = () => now() + ${skewMs};
    Object.defineProperty(performance, 'timeOrigin', { value: performance.timeOrigin + ${skewMs} });
    const { createReprise } = await import('reprise-queue');
    const reprise = await createReprise({ database: ${JSON.stringify(database)} });
    const queue = reprise.queue('mail');
    console.log((await queue.add('later', { delay: '2m' })).id);
    console.log((await queue.add('now')).id);
    queue.work(({ payload }) => new Promise(() => console.log(payload)));
    await reprise.tick({ budget: '100ms' });
    console.log('looked');`);
}

describe.skipIf(!superuserUrl)("The database's clock, in Tokyo's zone", () => {
  it.each([5, -5])('decides due times and leases for a worker that is %i minutes off', async (minutes) => {
    const { name, url } = await freshDatabase();
    await query(url, `alter database ${name} set timezone = 'Asia/Tokyo'`);
    const reprise = await openReprise(url);
    const [started, finish] = [gate(), gate()];
    reprise.queue('held').work(() => {
      started.open();
      return finish.opened;
    });
    const held = await reprise.queue('held').add(1);
    await reprise.queue('mail').add('from a true clock');
    await reprise.queue('mail').add('not yet', { delay: '2m' });
    await started.opened;

    const before = Date.now();
    const worker = skewedWorker(url, minutes * MINUTE);
    for (const line of ['now', 'from a true clock', 'looked']) await worker.said(line);
    await reprise.tick({ budget: '100ms' });

    const [later, now] = await Promise.all(worker.lines.slice(0, 2).map((id) => reprise.job(id)));
    expect(Math.abs(Number(later?.createdAt) - before)).toBeLessThan(MINUTE);
    expect(now).toMatchObject({ status: 'running', history: [] });
    expect(await reprise.dlq.stats({ queue: 'mail' })).toMatchObject({ running: 2, queued: 2 });
    finish.open();
    await waitForJob(reprise, held.id, { status: 'succeeded', history: historyOf('succeeded') });
  });
});
