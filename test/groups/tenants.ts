import type { Job, QueueOptions } from '../../src/index.ts';
import { type Instance, openInstance, range, START } from '../conformance/instance.ts';
import { errorWith } from '../flow/flaky-queue.ts';
import type { TestStore } from '../support/stores.ts';

export interface Event {
  tenant?: string;
  n?: number;
}

/** `count` events for each of the tenants. */
export function eventsFor(tenants: readonly string[], count: number): Event[] {
  return tenants.flatMap((tenant) => range(count).map((n) => ({ tenant, n })));
}

export function tenantNames(count: number, prefix = 't') {
  return range(count).map((index) => `${prefix}${index}`);
}

/** The receivers of a queue `hooks`. It notes each call, at a time counted from the clock's start. */
export class Tenants {
  readonly down = new Set<string | null>();
  readonly calls: { group: string | null; n: number | undefined; at: number }[] = [];
  handle: (job: Job<Event>) => unknown = () => {};

  of(group: string | null) {
    return this.calls.filter((call) => call.group === group);
  }

  get groups() {
    return this.calls.map(({ group }) => group);
  }

  serve({ reprise, clock }: Instance, options: QueueOptions<Event>) {
    const queue = reprise.queue<Event>('hooks', { groups: { by: 'tenant' }, ...options });
    queue.work((job) => {
      this.calls.push({ group: job.group, n: job.payload.n, at: clock.now() - START });
      if (this.down.has(job.group)) throw errorWith(503);
      return this.handle(job);
    });
    return queue;
  }
}

export async function openTenants(store: TestStore, options: QueueOptions<Event> = {}) {
  const instance = await openInstance(store);
  const tenants = new Tenants();
  return { ...instance, tenants, queue: tenants.serve(instance, options) };
}
