import { HoldQueue, PermanentError, Snooze } from '../../core/jobs/handler-signals.ts';
import type { Batch, Job } from '../../core/jobs/job.ts';
import { property } from '../../core/jobs/read-thrown.ts';
import { RunningJob } from '../../engine/jobs/running-job.ts';
import { permanentError, retryableError, THROTTLED, TOO_LARGE } from '../faults.ts';
import type { Fetch } from '../platform.ts';
import { callVendor, type VendorReply, type VendorRequest } from './call-vendor.ts';

/** One job, with what it sends. Its first outcome stands. */
export interface Row<Item> {
  readonly job: Job;
  readonly item: Item;
  /** Ends the attempt with a result or an error. */
  readonly settle: (outcome: unknown) => void;
  /** Ends it with what was thrown while its request was being sent. */
  readonly fail: (thrown: unknown) => void;
}

/** Sends some rows in one request, and settles each. */
export type Send<Item> = (rows: readonly Row<Item>[]) => Promise<void>;

/** Enough to find one bad event among 500, while two batches stay within the 50 requests of a Worker's run. */
export const MOST_CALLS = 20;

/** No call starts after the first of these and none outlasts the second, so a batch ends before its jobs time out. */
const STARTING_MS = 10_000;
const DEADLINE_MS = 25_000;

/** The wait of the rows that a batch had no calls or time left for. */
const NEXT_TURN = '10s';
const OUT_OF_TURN = new Snooze(NEXT_TURN);

/** The calls that one batch makes to a vendor, one at a time and bounded in number and in time. */
export class VendorBatch {
  readonly vendor: string;
  readonly now: () => number;
  readonly #fetch: Fetch | undefined;
  readonly #startedAt: number;
  readonly #controller = new AbortController();
  readonly #timer: ReturnType<typeof setTimeout>;
  #calls = 0;
  /** A failure that any further call would meet too. */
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
    if (this.#calls >= MOST_CALLS || this.now() - this.#startedAt > STARTING_MS) throw OUT_OF_TURN;
    this.#calls++;
    const reply = await callVendor(this.vendor, request, this.#controller.signal, this.now, this.#fetch);
    for (const { job } of rows) job.recordResponse(reply.status, reply.excerpt);
    if (reply.status === TOO_LARGE && rows.length > 0 && request.body)
      throw permanentError(TOO_LARGE, `${this.vendor} answered HTTP ${TOO_LARGE}: the event is too large`);
    return reply;
  }

  /** Sends each group in turn. One that is too large is halved, and what else one throws fails only its own rows. */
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

  /** For a request that was refused without a word on which row spoilt it. A row that is alone gets `outcome`. */
  async halve<Item>(rows: readonly Row<Item>[], outcome: unknown, send: Send<Item>): Promise<void> {
    if (rows.length === 1) return settleAll(rows, outcome);
    const middle = Math.ceil(rows.length / 2);
    await this.split([rows.slice(0, middle), rows.slice(middle)], send);
  }

  /** `each`, for rows that must not meet again. Those left for a later batch remember their part, or it would start over. */
  split<Item>(parts: readonly (readonly Row<Item>[])[], send: Send<Item>): Promise<void> {
    const remembering = parts.map((rows) => {
      const part = `${rows[0]?.job.id}+${rows.length}`;
      return rows.map((row) => {
        const later = (): Snooze => new Snooze(NEXT_TURN, { state: { ...Object(progressOf(row)), part } });
        return { ...row, fail: (thrown: unknown) => row.fail(thrown === OUT_OF_TURN ? later() : thrown) };
      });
    });
    return this.each(remembering, send);
  }

  close(): void {
    clearTimeout(this.#timer);
  }
}

/** The part that an earlier batch split a row into and did not get to send. */
export function partOf(row: Row<unknown>): unknown {
  return property(progressOf(row), 'part');
}

/** What a row's last `Snooze` passed on. After a failed attempt it is nothing, as the row is then sent afresh. */
export function progressOf({ job }: Row<unknown>): unknown {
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
