import { HoldQueue, PermanentError, Snooze } from '../../core/jobs/handler-signals.ts';
import type { Batch, Job } from '../../core/jobs/job.ts';
import { property } from '../../core/jobs/read-thrown.ts';
import { RunningJob } from '../../engine/jobs/running-job.ts';
import { permanentError, retryableError, THROTTLED, TOO_LARGE } from '../faults.ts';
import type { Fetch } from '../platform.ts';
import { callVendor, type VendorReply, type VendorRequest } from './call-vendor.ts';

/** One job and the item that is sent for it. Only the first call of `settle` or `fail` has an effect. */
export interface Row<Item> {
  readonly job: Job;
  readonly item: Item;
  /** Ends the attempt with a result or an error. */
  readonly settle: (outcome: unknown) => void;
  /** Ends the attempt with an error that was thrown while the row's request was being sent. */
  readonly fail: (thrown: unknown) => void;
}

/** Sends some rows in one request, and settles each. */
export type Send<Item> = (rows: readonly Row<Item>[]) => Promise<void>;

/**
 * The most requests that one batch makes. This is enough to find one invalid event among 500 by halving, and two
 * batches stay within a Cloudflare Worker's limit of 50 requests.
 */
export const MOST_CALLS = 20;

/**
 * A batch starts no request after `LAST_START_MS`, and aborts any request at `DEADLINE_MS`. So it ends before its jobs
 * time out.
 */
const LAST_START_MS = 10_000;
const DEADLINE_MS = 25_000;

/** How long a row is snoozed when its batch has used up its requests or its time. */
const POSTPONE_FOR = '10s';
const POSTPONED = new Snooze(POSTPONE_FOR);

/** The calls that one batch makes to a vendor, one at a time and bounded in number and in time. */
export class VendorBatch {
  readonly vendor: string;
  readonly now: () => number;
  readonly #fetch: Fetch | undefined;
  readonly #startedAt: number;
  readonly #controller = new AbortController();
  readonly #timer: ReturnType<typeof setTimeout>;
  #calls = 0;
  /**
   * A failure that every further request would also get, such as a rate limit. Once it is set, `call` throws it without
   * sending.
   */
  #halt: unknown;

  constructor(vendor: string, { signal, now }: Batch, fetch: Fetch | undefined) {
    this.#fetch = fetch;
    this.vendor = vendor;
    this.now = now;
    this.#startedAt = now();
    const late = (): void => this.#controller.abort(retryableError('ETIMEDOUT', `no reply in ${DEADLINE_MS / 1000}s`));
    this.#timer = setTimeout(late, DEADLINE_MS);
    if (signal.aborted) this.#controller.abort(signal.reason);
    else signal.addEventListener('abort', () => this.#controller.abort(signal.reason));
  }

  /** Makes a request, and keeps the reply in the history of `rows`. */
  async call(rows: readonly Row<unknown>[], request: VendorRequest): Promise<VendorReply> {
    if (this.#halt) throw this.#halt;
    if (this.#calls >= MOST_CALLS || this.now() - this.#startedAt > LAST_START_MS) throw POSTPONED;
    this.#calls++;
    const reply = await callVendor(this.vendor, request, this.#controller.signal, this.now, this.#fetch);
    for (const { job } of rows) job.recordResponse(reply.status, reply.excerpt);
    if (reply.status === TOO_LARGE && rows.length > 0 && request.body)
      throw permanentError(TOO_LARGE, `${this.vendor} answered HTTP ${TOO_LARGE}: the event is too large`);
    return reply;
  }

  /**
   * Sends the groups one after another. A group that is too large is halved. Any other error fails only the rows of its
   * own group.
   */
  async each<Item>(groups: Iterable<readonly Row<Item>[]>, send: Send<Item>): Promise<void> {
    for (const rows of groups) {
      try {
        if (rows.length > 0) await send(rows);
      } catch (thrown) {
        const code = property(thrown, 'code');
        if (thrown instanceof HoldQueue || code === THROTTLED) this.#halt = thrown;
        if (code === TOO_LARGE && thrown instanceof PermanentError) await this.halve(rows, thrown, send);
        else for (const row of rows) row.fail(thrown);
      }
    }
  }

  /**
   * Resends the rows in two halves, to find the row that made the vendor refuse a request. When one row is left, it
   * gets `outcome`.
   */
  async halve<Item>(rows: readonly Row<Item>[], outcome: unknown, send: Send<Item>): Promise<void> {
    if (rows.length === 1) return settleAll(rows, outcome);
    const middle = Math.ceil(rows.length / 2);
    await this.split([rows.slice(0, middle), rows.slice(middle)], send);
  }

  /**
   * Works like `each`, for parts that must not be sent together again. A row that is postponed to a later batch keeps
   * its part in its snooze state. Otherwise the search for the invalid row would start from the beginning.
   */
  split<Item>(parts: readonly (readonly Row<Item>[])[], send: Send<Item>): Promise<void> {
    const remembering = parts.map((rows) => {
      const part = `${rows[0]?.job.id}+${rows.length}`;
      return rows.map((row) => {
        const later = (): Snooze => new Snooze(POSTPONE_FOR, { state: { ...Object(snoozeStateOf(row)), part } });
        return { ...row, fail: (thrown: unknown) => row.fail(thrown === POSTPONED ? later() : thrown) };
      });
    });
    return this.each(remembering, send);
  }

  close(): void {
    clearTimeout(this.#timer);
  }
}

/** The id of the part that `split` put this row in, if an earlier batch postponed the row before sending it. */
export function partOf(row: Row<unknown>): unknown {
  return property(snoozeStateOf(row), 'part');
}

/**
 * The state from the row's last `Snooze`. There is none after a failed attempt, because the row is then sent as if it
 * were new.
 */
export function snoozeStateOf({ job }: Row<unknown>): unknown {
  return RunningJob.stateOfAttempt(job);
}

export function settleAll(rows: readonly Row<unknown>[], outcome: unknown): void {
  for (const row of rows) row.settle(outcome);
}

/** The rows that share each key, in their order. */
export function groupRows<Item>(rows: readonly Row<Item>[], keyOf: (row: Row<Item>) => unknown): Row<Item>[][] {
  const groups = new Map<unknown, Row<Item>[]>();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return [...groups.values()];
}
