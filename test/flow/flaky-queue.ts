import type { Job, QueueOptions } from '../../src/index.ts';
import { type Instance, openInstance, range, START } from '../conformance/instance.ts';
import type { TestStore } from '../support/stores.ts';

/** An error as a network client or an HTTP client would throw it. */
export function errorWith(code: string | number) {
  return Object.assign(new Error(`The call failed with ${code}`), { code });
}

/** The other side of a queue `work`. It notes each call, at a time counted from the clock's start. */
export class Upstream {
  down = false;
  readonly calls: { payload: unknown; attempt: number; at: number }[] = [];

  get times() {
    return this.calls.map(({ at }) => at);
  }

  /** Works the queue in one more instance. A job whose payload is `poison` always finds the other side unwell. */
  serve({ reprise, clock }: Instance, options: QueueOptions) {
    const queue = reprise.queue('work', options);
    queue.work(({ payload, attempt }: Job) => {
      this.calls.push({ payload, attempt, at: clock.now() - START });
      if (this.down || payload === 'poison') throw errorWith(503);
    });
    return queue;
  }
}

/** An instance on the test clock that works the queue `work`. */
export async function openQueue(store: TestStore, options: QueueOptions) {
  const instance = await openInstance(store);
  const upstream = new Upstream();
  const queue = upstream.serve(instance, options);
  return { ...instance, upstream, queue, breaker: async () => (await instance.dlq.queue('work')).breaker };
}

/** `openQueue` with a breaker that ten jobs have just opened, and their calls forgotten. They retry in an hour. */
export async function openTripped(store: TestStore, options: QueueOptions = {}) {
  const opened = await openQueue(store, { breaker: true, retry: { every: '1h' }, ...options });
  opened.upstream.down = true;
  await opened.queue.addMany(range(10).map(() => 'tripper'));
  await opened.reprise.drain();
  opened.upstream.calls.length = 0;
  return opened;
}

/** The most times that fall in any one period. They must be in order. */
export function mostWithin(times: readonly number[], periodMs: number) {
  return Math.max(...times.map((start, index) => times.slice(index).filter((at) => at < start + periodMs).length));
}
