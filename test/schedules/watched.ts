import type { Reprise, ScheduleOptions } from '../../src/index.ts';
import { type Instance, openInstance } from '../conformance/instance.ts';
import { startMailServer } from '../support/mail-server.ts';
import type { TestStore } from '../support/stores.ts';

/** Serves the queue `imports`, and keeps the time of each attempt. Set `fails` to make them fail. */
export function serveImports({ reprise, clock }: Pick<Instance, 'reprise' | 'clock'>) {
  const worker = { fails: false, times: [] as string[] };
  reprise.queue('imports', { retry: { maxRetries: 9, ttl: '1s' } }).work(async ({ step }) => {
    worker.times.push(new Date(clock.now()).toISOString().slice(0, 16));
    await step('download', () => {
      if (worker.fails) throw new Error('The share is offline');
    });
  });
  return worker;
}

/** A failing schedule `nightly` at 02:30, whose news goes to a real mail server. */
export async function failingNightly(store: TestStore, options: Partial<ScheduleOptions> = {}) {
  const instance = await openInstance(store, { publicUrl: 'https://ops.example/reprise/' });
  const box = await startMailServer();
  instance.reprise.channel('ops', { email: box.email });
  const worker = serveImports(instance);
  worker.fails = true;
  await instance.reprise.schedule('nightly', { queue: 'imports', cron: '30 2 * * *', notify: ['ops'], ...options });
  return { ...instance, box, worker, schedules: instance.reprise.schedules };
}

/** The status of each of a schedule's latest runs, oldest first. */
export async function runStatuses(reprise: Reprise, name: string) {
  return (await reprise.schedules.get(name)).recentRuns.map(({ status }) => status).reverse();
}
