import { expect, it } from 'vitest';
import { CLEAN_EXIT, runModule } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

async function outputOf(source: string) {
  const { ended, lines } = runModule(source);
  expect(await ended).toEqual(CLEAN_EXIT);
  return lines.map((line) => JSON.parse(line));
}

describeEachAddressableStore('the built package', (store) => {
  it('runs the introductory example', async () => {
    const { database } = await store.create();
    const output = await outputOf(`
      import { createReprise, PermanentError } from 'reprise-queue';

      const show = (value) => console.log(JSON.stringify(value));
      const invoice = { number: 'A-1' };
      const payloads = Array.from({ length: 12 }, (_, index) => ({ number: 'B-' + index }));
      const render = (invoice) => invoice.number + '.pdf';
      let broken = true;
      const send = (pdf, { signal }) => {
        signal.throwIfAborted();
        if (broken) throw new PermanentError('No address for ' + pdf);
      };

      const reprise = await createReprise({ database: ${JSON.stringify(database)} });
      const twelve = (name) => new Promise((resolve) => {
        let count = 0;
        reprise.on(name, () => ++count === 12 && resolve());
      });
      const [dead, resolved] = [twelve('pending'), twelve('resolved')];
      const invoices = reprise.queue('invoices', { retry: { delays: ['1m', '5m'] } });

      invoices.work(async (job) => {
        const pdf = await job.step('render', () => render(job.payload));
        await job.step('send', () => send(pdf, { signal: job.signal }));
      }, { concurrency: 20 });

      const { id, duplicate } = await invoices.add(invoice, { key: invoice.number, delay: '1h' });
      show([duplicate, (await invoices.add(invoice, { key: invoice.number })).duplicate]);
      await invoices.addMany(payloads);
      show(await reprise.job(id));
      await dead;
      show(await reprise.dlq.search({ status: 'pending', queue: 'invoices' }));
      broken = false;
      show(await reprise.dlq.replayMatching({ filter: { queue: 'invoices' }, confirmCount: 12 }));
      await resolved;
      await reprise.close();`);

    expect(output).toMatchObject([
      [false, true],
      { status: 'queued', payload: { number: 'A-1' }, attempts: 0, history: [] },
      { total: 12, events: Array(12).fill({ step: 'send', reason: 'permanent' }) },
      { matched: 12, queued: 12, remaining: 0 },
    ]);
  });
});

it('walks a job through a day of retries with reprise-queue/testing, and needs no close', async () => {
  const output = await outputOf(`
    import { Snooze } from 'reprise-queue';
    import { createTestReprise } from 'reprise-queue/testing';

    const reprise = await createTestReprise();
    const queue = reprise.queue('emails', { retry: { delays: ['1m', '1d'] } });
    queue.work((job) => {
      if (job.attempt < 3) throw new Error('Mailbox busy');
      if (!job.state) throw new Snooze('1h', { state: 'waited' });
      return job.state;
    });
    const { id } = await queue.add({ to: 'a@example.com' });
    for (const by of [null, 0, '59s', '1s', '1d', '1h']) {
      if (by === 0) await reprise.drain();
      else if (by) await reprise.advance(by);
      const { status, attempts, result } = await reprise.job(id);
      console.log(JSON.stringify([status, attempts, result ?? null]));
    }`);

  expect(output).toEqual([
    ['queued', 0, null],
    ['retrying', 1, null],
    ['retrying', 1, null],
    ['retrying', 2, null],
    ['retrying', 2, null],
    ['resolved', 3, 'waited'],
  ]);
});
