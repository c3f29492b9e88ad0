import type { Instance } from '../instance.ts';

/** A queue that charges, invoices and mails. Steps in `broken` fail, and `calls` lists every step that ran. */
export function checkout({ reprise }: Pick<Instance, 'reprise'>, options: object = {}) {
  const calls: { name: string; key: string }[] = [];
  const broken = new Set(['mail']);
  const queue = reprise.queue('checkout', { resume: true, retry: { maxRetries: 0 }, ...options });
  queue.work(async (job) => {
    const results = [];
    for (const name of ['charge', 'invoice', 'mail']) {
      const result = await job.step(name, ({ key }) => {
        calls.push({ name, key });
        if (broken.has(name)) throw new Error(`${name} is down`);
        return { callNumber: calls.length };
      });
      results.push(result);
    }
    return results;
  });
  return {
    queue,
    broken,
    calls,
    names: () => calls.map(({ name }) => name),
    keysOf: (name: string) => calls.filter((call) => call.name === name).map(({ key }) => key),
  };
}
