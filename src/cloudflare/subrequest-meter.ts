import { AsyncLocalStorage } from 'node:async_hooks';
import { Snooze } from '../core/jobs/handler-signals.ts';
import type { Handler } from '../core/jobs/job.ts';
import { readThrown } from '../core/jobs/read-thrown.ts';
import { OutOfQueries } from './query-meter.ts';

/** The calls of one attempt, or of a queue's batches. */
export interface SubrequestUsage {
  calls: number;
  refused?: boolean;
  /** Whether any job has come to an end of its own. */
  gotOn?: boolean;
}

/** The platform makes any further call wait, and that wait would count towards the attempt's timeout. */
const CONNECTIONS = 6;
const CONNECTION_PATIENCE_MS = 10_000;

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

  /** Does `work` with its calls put on `tab`. */
  charge<Result>(usage: SubrequestUsage, work: () => Result): Result {
    return current.run({ meter: this, usage }, work);
  }

  /** A handler that uses no attempt when it fails for lack of a call or a query, whatever it makes of the error. */
  excusing(handler: Handler, usage: SubrequestUsage): Handler {
    return async (job) => {
      try {
        const result = await this.charge(usage, () => handler(job));
        usage.gotOn = true;
        return result;
      } catch (error) {
        if (error instanceof OutOfQueries) throw new Snooze(1);
        if (!usage.refused || error instanceof Snooze) {
          usage.gotOn = true;
          throw error;
        }
        await othersFirst();
        // What has had every call of a run and got nowhere would fare no better in the next.
        throw usage.gotOn || usage.calls < this.limit ? new Snooze(1) : error;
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
        clearTimeout(patience);
        this.#waiting.delete(finish);
        resolve(connected);
      };
      const patience = setTimeout(() => finish(false), CONNECTION_PATIENCE_MS);
      this.#waiting.add(finish);
    });
  }
}

async function refuse(usage: SubrequestUsage, message: string): Promise<never> {
  await othersFirst();
  usage.refused = true;
  throw new Error(message);
}

/** Lets the jobs of the same batch that have just ended say so. */
function othersFirst(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 0));
}
