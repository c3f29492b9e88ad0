import { writtenDuration } from '../../../core/duration.ts';
import type { JobSummary } from '../../../core/jobs/job-view.ts';
import { validate } from '../../../core/validate.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { interruption, misuse, toFailure } from '../../failure.ts';
import { fieldsOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { jobHoldText, moment, statusText } from '../../terminal/phrases.ts';
import { safeLine } from '../../terminal/safe-text.ts';

/** The longest wait of one request. Proxies close a connection that is silent for much longer. */
const REQUEST_WAIT_MS = 20_000;

interface KeyFlags extends CommonFlags {
  readonly queue?: string;
  readonly key?: string;
}

interface Cancelled {
  id: string | null;
  cancelled: boolean;
}

/** `reprise jobs find` */
export async function find(client: Client, flags: Required<KeyFlags>): Promise<void> {
  const job = await client.get<JobSummary>(path`/v1/admin/queues/${flags.queue}/find`, { key: flags.key });
  await report(flags, job, () => [describe(job)]);
}

/** `reprise jobs cancel` */
export async function cancel(client: Client, flags: KeyFlags, id?: string): Promise<void> {
  const { queue, key } = flags;
  let reply: Cancelled;
  if (id !== undefined && queue === undefined && key === undefined)
    reply = await client.post<Cancelled>(path`/v1/admin/jobs/${id}/cancel`);
  else if (id === undefined && queue !== undefined && key !== undefined)
    reply = await client.post<Cancelled>(path`/v1/admin/queues/${queue}/cancel`, { key });
  else throw misuse('Give an id, or both --queue and --key.');
  const nothing = reply.id === null ? 'No unfinished job holds this key.' : `${reply.id} was discarded already.`;
  await report(flags, reply, () => [reply.cancelled ? `Cancelled ${reply.id}. It is now discarded.` : nothing]);
}

/** `reprise jobs update` */
export async function update(
  client: Client,
  flags: CommonFlags & { runAt?: string; priority?: string },
  id: string,
): Promise<void> {
  const runAt = flags.runAt === 'now' ? new Date() : flags.runAt;
  const body = JSON.stringify({ run_at: runAt, priority: flags.priority });
  const job = await client.call<JobSummary>('PATCH', path`/v1/admin/jobs/${id}`, { body });
  await report(flags, job, () => [describe(job)]);
}

/** `reprise jobs result` */
export async function result(client: Client, flags: CommonFlags & { timeout?: string }, id: string): Promise<void> {
  const deadline = performance.now() + (validate(writtenDuration.optional(), flags.timeout, '--timeout') ?? Infinity);
  for (;;) {
    const leftMs = Math.max(0, Math.ceil(deadline - performance.now()));
    const timeout = `${Math.min(leftMs, REQUEST_WAIT_MS)}ms`;
    try {
      const reply = await client.get<{ id: string; result: unknown }>(path`/v1/admin/jobs/${id}/result`, { timeout });
      return await report(flags, reply, () => [safeLine(JSON.stringify(reply.result))]);
    } catch (error) {
      if (client.signal.aborted) throw interruption();
      if (toFailure(error).code !== 'timed_out' || leftMs <= REQUEST_WAIT_MS) throw error;
    }
  }
}

function describe(job: Wire<JobSummary>): string {
  return fieldsOf([
    ['Job', `${job.id} in ${job.queue}`],
    ['Status', statusText(job)],
    ['Held', jobHoldText(job)],
    ['Created', moment(job.created_at)],
    ['Next attempt', moment(job.due_at)],
  ]);
}
