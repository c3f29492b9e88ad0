import { recordPayloadRead } from '../access/payload-reads.ts';
import { hasRole } from '../core/access/role.ts';
import { type ContentFilter, hasContentFilter } from '../core/dlq/content-filter.ts';
import { parseId } from '../core/id.ts';
import { INSIDE } from '../library/reprise.ts';
import type { PayloadRead } from '../store/queries/access/payload-reads.ts';
import { queuesOfFilter, resolveScope } from '../store/queries/access/resolved-scope.ts';
import { causeRows } from '../store/queries/dlq/causes.ts';
import { readJobLocations } from '../store/queries/jobs/job-locations.ts';
import type { Store } from '../store/store.ts';
import type { Call, Route } from './route.ts';
import { routeKey } from './scopes/route-scopes.ts';

type Read = Omit<PayloadRead, 'actor'>;
type Listed = readonly { readonly id: string }[];

const READ_JOB = 'Read the job.';

/** Audits a reply that shows payloads or something of them, before it is sent. An export has a record of its own. */
export async function auditPayloadRead(route: Route, call: Call, reply: object): Promise<void> {
  if (!hasRole(call.caller.role, 'operator')) return;
  const { runtime } = call.reprise[INSIDE].engine;
  const read = await describeRead(runtime.store, route, call, reply);
  if (read) await recordPayloadRead(runtime, { ...read, actor: call.actor });
}

async function describeRead(store: Store, route: Route, call: Call, reply: object): Promise<Read | undefined> {
  const key = routeKey(route);
  switch (key) {
    // The caller has just sent this payload.
    case 'POST /v1/admin/schedules':
      return undefined;
    case 'GET /v1/admin/jobs/{id}/payload':
    case 'GET /v1/admin/jobs/{id}/result':
      return readOfJobs(store, [{ id: call.param('id') }], READ_JOB);
    case 'GET /v1/admin/payload-values': {
      // A live list shows other jobs at each poll, so the record names their queues.
      const read = await readOfJobs(store, (reply as { items: Listed }).items, 'Listed a field of payloads.');
      return read && { ...read, targets: read.queues ?? [] };
    }
    case 'GET /v1/admin/dlq/causes/{id}/clues': {
      const queues = (await store.rows(causeRows([call.param('id')]))).map(({ queue }) => queue);
      return { message: "Read the cause's clues.", count: 0, targets: [call.param('id')], queues };
    }
    case 'POST /v1/admin/dlq/replay-matching': {
      if (!(reply instanceof Response)) return undefined;
      const { preview } = (await reply.clone().json()) as { preview: Listed };
      return readOfJobs(store, preview, 'Previewed a patch.');
    }
  }
  if ('payloadText' in reply) {
    const { id, name = '', queue } = reply as unknown as { id?: string; name?: string; queue: string };
    return { message: id ? READ_JOB : 'Read the schedule.', count: id ? 1 : 0, targets: [id ?? name], queues: [queue] };
  }
  const filter = call.query as ContentFilter & { q?: string; queue?: string };
  const scansForText = key === 'GET /v1/admin/jobs' && filter.q !== undefined && parseId('job', filter.q) === null;
  if (key === 'GET /v1/admin/dlq/export' || !(scansForText || hasContentFilter(filter))) return undefined;
  const queues = queuesOfFilter(filter, await resolveScope(store, call.caller));
  return { message: 'Searched inside payloads.', count: 0, targets: queues?.length === 1 ? queues : [], queues };
}

async function readOfJobs(store: Store, listed: Listed, message: string): Promise<Read | undefined> {
  const jobs = await readJobLocations(
    store,
    listed.map(({ id }) => id),
  );
  if (jobs.length === 0) return undefined;
  const queues = [...new Set(jobs.map(({ queue }) => queue))].sort();
  return { message, count: jobs.length, targets: jobs.map(({ id }) => id), queues };
}
