import type { EventCall, Receipt } from '../ledgers.ts';
import { type JobCase, judgeBytes } from './job-rules.ts';

interface Call extends EventCall {
  acknowledged: boolean;
  /** The id of each stored job, by its event's place in the call and its queue. */
  readonly stored: Map<string, number>;
}

/** Compares the jobs that the pipeline made with the senders' ledgers. */
export class FanOuts {
  readonly #calls: Map<number, Call>;

  constructor(calls: readonly EventCall[], receipts: readonly Receipt[]) {
    this.#calls = new Map(calls.map((line) => [line.call, { ...line, acknowledged: false, stored: new Map() }]));
    for (const { call } of receipts) (this.#calls.get(call) as Call).acknowledged = true;
  }

  /** Whether the event should have been refused in this queue. */
  isRefused(queue: string, { call, item }: { call: number; item: number }): boolean {
    return this.#calls.get(call)?.events[item]?.deadIn === queue;
  }

  /** Records that an event's job is stored, and returns what is wrong with it, if anything. */
  judge(jobCase: JobCase, place: { call: number; item: number }): string | undefined {
    const { job, deliveries } = jobCase;
    const call = this.#calls.get(place.call);
    const expected = call?.events[place.item];
    if (!call || !expected) return 'is of an event that was never sent';
    const refused = this.isRefused(job.queue, place);
    if (!refused && !expected.queues.includes(job.queue)) return 'is in a queue that does not take its event';
    const key = `${place.item} ${job.queue}`;
    if (call.stored.has(key)) return `is a second job for the event of job ${call.stored.get(key)}`;
    call.stored.set(key, job.id);
    if (refused && (job.entry !== 'pending' || deliveries.length > 0))
      return 'is of a bad event, and is no dead letter';
    return judgeBytes(jobCase, expected.digest);
  }

  /** Describes each job that should be stored and is not. Call it after `judge` has seen every stored job. */
  *missing(): Generator<string> {
    for (const { call, events, acknowledged, stored } of this.#calls.values()) {
      if (!acknowledged && stored.size === 0) continue;
      const why = acknowledged ? 'was acknowledged' : 'is stored in part';
      for (const [item, { queues, deadIn }] of events.entries()) {
        for (const queue of deadIn ? [...queues, deadIn] : queues) {
          if (!stored.has(`${item} ${queue}`))
            yield `Call ${call} ${why}, and its event ${item} has no job in ${queue}`;
        }
      }
    }
  }

  get figures(): Record<string, number> {
    const calls = [...this.#calls.values()];
    const events = calls.flatMap(({ acknowledged, events }) => (acknowledged ? events : []));
    const givenUp = calls.filter(({ acknowledged }) => !acknowledged);
    return {
      acknowledged: events.length,
      'acknowledged and bad': events.filter(({ deadIn }) => deadIn).length,
      'calls given up': givenUp.length,
      'calls given up and stored': givenUp.filter(({ stored }) => stored.size > 0).length,
      jobs: calls.reduce((sum, { stored }) => sum + stored.size, 0),
    };
  }
}
