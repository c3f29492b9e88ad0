import { AsyncLocalStorage } from 'node:async_hooks';
import { Snooze } from '../core/jobs/handler-signals.ts';
import type { Handler } from '../core/jobs/job.ts';
import { readThrown } from '../core/jobs/read-thrown.ts';
import { OutOfQueries } from './query-meter.ts';

/** The `fetch` calls of one attempt, or of all the batches of one claim. */
export interface SubrequestUsage {
  calls: number;
  refused?: boolean;
  /** Whether any of these jobs succeeded, snoozed, or failed for a reason other than the run's limits. */
  madeProgress?: boolean;
}

/**
 * Cloudflare allows this many open connections. It makes any further call wait, and that wait would count towards the
 * attempt's timeout.
 */
const CONNECTIONS = 6;
const CONNECTION_WAIT_MS = 10_000;

const current = new AsyncLocalStorage<{ meter: SubrequestMeter; usage: SubrequestUsage }>();
let meteredFetch: typeof fetch | undefined;

/**
 * Counts a scheduled run's calls of `fetch`, and refuses those that would pass its limit. Handlers and vendors call the
 * global function, so it wraps that. Calls from outside a run go through untouched.
 */
export class SubrequestMeter {
  used = 0;
  readonly limit: number;
  #connections = 0;
  readonly #waiting = new Set<() => void>();

  constructor(limit: number) {
    this.limit = limit;
    if (meteredFetch) return;
    const send = globalThis.fetch;
    meteredFetch = (input, init) => {
      const context = current.getStore();
      return context ? context.meter.#call(context.usage, () => send(input, init)) : send(input, init);
    };
    globalThis.fetch = meteredFetch;
  }

  get left(): number {
    return this.limit - this.used;
  }

  /** Runs `work`, and counts its `fetch` calls in `usage`. */
  charge<Result>(usage: SubrequestUsage, work: () => Result): Result {
    return current.run({ meter: this, usage }, work);
  }

  /**
   * Wraps a handler so that its job is snoozed, and uses no attempt, when the run has no subrequest or query left for
   * it. A refused subrequest is noticed even if the handler throws a different error.
   */
  snoozeOnLimit(handler: Handler, usage: SubrequestUsage): Handler {
    return async (job) => {
      try {
        const result = await this.charge(usage, () => handler(job));
        usage.madeProgress = true;
        return result;
      } catch (error) {
        if (error instanceof OutOfQueries) throw new Snooze(1);
        if (!usage.refused || error instanceof Snooze) {
          usage.madeProgress = true;
          throw error;
        }
        await yieldToOtherJobs();
        // A job that used all of a run's subrequests and still did not finish would do the same in the next run, so it
        // fails.
        throw usage.madeProgress || usage.calls < this.limit ? new Snooze(1) : error;
      }
    };
  }

  async #call(usage: SubrequestUsage, send: () => Promise<Response>): Promise<Response> {
    if (!(await this.#connect())) return refuse(usage, 'No connection of this run came free');
    try {
      if (this.left <= 0) return await refuse(usage, `This run has made its ${this.limit} subrequests`);
      this.used++;
      usage.calls++;
      return await send();
    } catch (error) {
      // The platform also counts what cannot be seen from here, such as a redirect that is followed.
      if (readThrown(error).message.includes('Too many subrequests')) {
        this.used = this.limit;
        usage.refused = true;
      }
      throw error;
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#connections--;
    }
  }

  async #connect(): Promise<boolean> {
    if (this.#connections < CONNECTIONS) {
      this.#connections++;
      return true;
    }
    return new Promise((resolve) => {
      const finish = (connected = true): void => {
        clearTimeout(timeout);
        this.#waiting.delete(finish);
        resolve(connected);
      };
      const timeout = setTimeout(() => finish(false), CONNECTION_WAIT_MS);
      this.#waiting.add(finish);
    });
  }
}

async function refuse(usage: SubrequestUsage, message: string): Promise<never> {
  await yieldToOtherJobs();
  usage.refused = true;
  throw new Error(message);
}

/**
 * Waits for one turn of the event loop, so that jobs of the same batch that have just ended can set `madeProgress`
 * first.
 */
function yieldToOtherJobs(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 0));
}
