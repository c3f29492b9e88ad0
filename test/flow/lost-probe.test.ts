import { expect, it } from 'vitest';
import { range } from '../conformance/instance.ts';
import { gate } from '../support/live-reprise.ts';
import { describeEachStore } from '../support/stores.ts';
import { openTripped } from './flaky-queue.ts';

describeEachStore('After a lost probe', (store) => {
  it('the next is a job that has made fewer attempts', async () => {
    const { reprise, queue, upstream, clock, another } = await openTripped(store);
    const prober = await another();
    const [started, finish] = [gate(), gate()];
    prober.reprise.queue('work', { breaker: true }).work(() => {
      started.open();
      return finish.opened;
    });
    // It is frozen, so it must not renew its lease when the clock jumps.
    await prober.engine.parts.services.leases.periodicTask.stop();
    await queue.addMany(range(5));
    clock.skip('5s');
    const draining = prober.reprise.drain();
    await started.opened;
    clock.skip('2m');
    await reprise.drain();
    const calls = [...upstream.calls];
    finish.open();
    await draining;
    expect(calls).toMatchObject([{ attempt: 1 }]);
  });
});
