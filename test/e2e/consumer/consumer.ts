// A user's program. `npm run check:package` compiles and runs it against the installed package.
import { createReprise, type JobDetail, PermanentError } from 'reprise-queue';
import { createTestReprise } from 'reprise-queue/testing';

const reprise = await createReprise({ database: 'jobs.db' });
const invoices = reprise.queue<{ total: number }>('invoices');
const succeeded = new Promise((resolve) => reprise.on('succeeded', resolve));
invoices.work((job) => {
  // @ts-expect-error The payload has the queue's type, not `any`.
  void job.payload.missing;
  return job.payload.total.toFixed(2);
});
const { id } = await invoices.add({ total: 12 });
await succeeded;
const job: JobDetail | null = await reprise.job(id);
await reprise.close();

const inMemory = await createTestReprise();
const refunds = inMemory.queue('refunds');
refunds.work(() => {
  throw new PermanentError('No such order');
});
await refunds.add({});
await inMemory.drain();
const { events } = await inMemory.dlq.search();
await inMemory.close();

console.log(job?.status, events[0]?.status);
