import { join } from 'node:path';
import { expect, it } from 'vitest';
import { declareFile } from '../../src/server/declare-file.ts';
import { readSettings } from '../../src/server/settings.ts';
import { folderWithConfig } from '../support/server-process.ts';
import { describeEachAddressableStore, describeEachStore } from '../support/stores.ts';
import { failingNightly } from './watched.ts';

const NIGHTLY = { queue: 'imports', cron: '30 2 * * *', notify: ['ops'], suspendAfter: 1 };

describeEachStore('A schedule that is deleted and created again', (store) => {
  it("is not charged with the old run's failure, which is still notified", async () => {
    const { reprise, schedules, box } = await failingNightly(store, { retries: 1 });
    const { jobId } = await schedules.run('nightly');
    await reprise.drain();
    await reprise.unschedule('nightly');
    await schedules.create({ ...NIGHTLY, name: 'nightly' });
    await reprise.advance('1m');
    expect(await schedules.get('nightly')).toMatchObject({ status: 'active', failures: 0, recentRuns: [] });
    expect(box.mails.map(({ text }) => text)).toEqual([expect.stringMatching(`${jobId}[^]*has been removed`)]);
  });
});

describeEachAddressableStore('A schedule that is deleted and created again', (store) => {
  it('does not recover when a run of the old one is replayed', async () => {
    const { reprise, schedules, dlq, box, worker } = await failingNightly(store, { retries: 0 });
    const { jobId } = await schedules.run('nightly');
    await reprise.drain();
    await reprise.unschedule('nightly');
    await reprise.schedule('nightly', { ...NIGHTLY, retries: 0, suspendAfter: 5 });
    await schedules.run('nightly');
    await reprise.drain();
    worker.fails = false;
    await dlq.replay(jobId);
    await reprise.drain();
    expect([(await dlq.get(jobId))?.status, (await schedules.get('nightly')).failures]).toEqual(['resolved', 1]);
    expect(box.subjects()).not.toContain('The schedule nightly has recovered');
  });

  it('takes nothing over from one that a file has dropped', async () => {
    const { reprise, schedules, another } = await failingNightly(store);
    const boot = async (yaml: string) =>
      declareFile(
        (await another()).reprise,
        readSettings({ config: join(folderWithConfig(yaml), 'reprise.yaml') }, {}),
      );
    await boot('queues: { imports: }\nschedules: { filed: { queue: imports, cron: "@daily", retries: 0 } }');
    await schedules.run('filed');
    await boot('{}');
    await schedules.create({ ...NIGHTLY, name: 'filed' });
    await reprise.drain();
    expect(await schedules.get('filed')).toMatchObject({ status: 'active', failures: 0, recentRuns: [] });
  });
});

describeEachAddressableStore('A schedule whose queue is changed during a run', (store) => {
  it("names the run's own queue in every alert, and links to its entry", async () => {
    const { reprise, schedules, dlq, box, worker } = await failingNightly(store);
    const { jobId } = await schedules.run('nightly');
    await reprise.schedule('nightly', { ...NIGHTLY, queue: 'reports', cron: '* * * * *' });
    expect(await schedules.get('nightly')).toMatchObject({ unfinishedJobId: jobId, unfinishedQueue: 'imports' });
    await reprise.advance('22m');
    worker.fails = false;
    await dlq.replay(jobId);
    await reprise.drain();
    expect(box.subjects().map((subject) => subject.split(' ').at(-1))).toEqual([
      'runs',
      'failed',
      'suspended',
      'recovered',
    ]);
    for (const { text } of box.mails) expect(text).toContain('in the queue imports');
    expect(box.mails[1]?.text).toContain(`#/?queue=imports&status=all&q=${jobId}`);
  });
});
