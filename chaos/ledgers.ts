import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PulledAttempt } from './pull.ts';

/** A stretch of time, in epoch milliseconds. */
export interface Period {
  readonly from: number;
  readonly until: number;
}

/** What a producer is about to add. `digests` has the CRC-32 of each payload. */
export interface Sent {
  readonly add: number;
  readonly queue: string;
  readonly digests: readonly number[];
}

/** The ids that an add was acknowledged with. */
export interface Acknowledged {
  readonly add: number;
  readonly ids: readonly number[];
  readonly tries: number;
}

/** A call that a sender is about to make to the pipeline, with the jobs that each of its events should become. */
export interface EventCall {
  readonly call: number;
  readonly events: readonly ExpectedJobs[];
}

export interface ExpectedJobs {
  /** The CRC-32 of their payload. */
  readonly digest: number;
  /** The queues that should deliver the event. */
  readonly queues: readonly string[];
  /** The queue in which it should be a dead letter from the start. */
  readonly deadIn?: string;
}

/** A call to the pipeline that was acknowledged. */
export interface Receipt {
  readonly call: number;
  readonly tries: number;
}

/** A request to run a schedule now that was not refused, and its job if it was acknowledged. */
export interface RunRequest {
  readonly schedule: string;
  readonly id?: number;
}

/** One request to a channel's webhook, and its answer. */
export interface Message {
  readonly event: string;
  /** The jobs that it names, and how many more it only counts. */
  readonly jobs: readonly number[];
  readonly more: number;
  readonly status: number;
}

/** One request to the receiver, and its answer. */
export interface Delivery extends Period {
  readonly id: number;
  readonly attempt: number;
  readonly digest: number;
  /** The process that sent it. */
  readonly worker: string;
  readonly status: number;
}

/** One request of a workflow's step, and its answer. */
export interface StepCall {
  readonly id: number;
  readonly step: string;
  readonly attempt: number;
  /** Its `webhook-id`. */
  readonly key: string;
  readonly status: number;
}

/** An operator's request that was not refused. It names either ids or a filter. */
export interface Action extends Period {
  readonly verb: 'replay' | 'discard' | 'restore';
  readonly ids?: readonly number[];
  readonly filter?: { readonly queue: string; readonly event: string };
}

/** A fault, from its start until it was lifted. */
export interface Fault extends Period {
  readonly kind: string;
  readonly target: string;
  /** Whether it kept every process from writing. */
  readonly stoppedAll: boolean;
}

/** A problem that is not acceptable even during a fault: a crash, or an error other than "unavailable". */
export interface Surprise {
  readonly what: string;
  /** The HTTP status, if the problem was an unexpected reply from the API. */
  readonly status?: number;
  readonly at: number;
}

const FLUSH_LINES = 1000;

/** An append-only file of JSON lines. */
export class Ledger<Line> {
  readonly #path: string;
  #unwritten: string[] = [];

  constructor(folder: string, name: string) {
    this.#path = join(folder, `${name}.jsonl`);
  }

  append(line: Line): void {
    if (this.#unwritten.push(`${JSON.stringify(line)}\n`) === FLUSH_LINES) this.#flush();
  }

  read(): Line[] {
    this.#flush();
    const bytes = readFileSync(this.#path);
    const lines: Line[] = [];
    for (let start = 0, end = bytes.indexOf(10); end !== -1; start = end + 1, end = bytes.indexOf(10, start)) {
      lines.push(JSON.parse(bytes.toString('utf8', start, end)));
    }
    return lines;
  }

  #flush(): void {
    appendFileSync(this.#path, this.#unwritten.join(''));
    this.#unwritten = [];
  }
}

/** The run's own records of what it sent, received and did. Nothing here is read from the database. */
export interface Ledgers {
  readonly sent: Ledger<Sent>;
  readonly acknowledged: Ledger<Acknowledged>;
  readonly eventCalls: Ledger<EventCall>;
  readonly receipts: Ledger<Receipt>;
  readonly runRequests: Ledger<RunRequest>;
  readonly deliveries: Ledger<Delivery>;
  /** The ids of the acknowledged jobs of the queue that resumes. */
  readonly resumedJobs: Ledger<number>;
  readonly stepCalls: Ledger<StepCall>;
  /** The ids of the acknowledged jobs of the pull queue. */
  readonly pulledJobs: Ledger<number>;
  readonly pulledAttempts: Ledger<PulledAttempt>;
  readonly messages: Ledger<Message>;
  readonly actions: Ledger<Action>;
  readonly faults: Ledger<Fault>;
  /**
   * Periods in which the test process was stalled, for example by a busy processor. The receiver and the proxies run in
   * that process.
   */
  readonly lags: Ledger<Period>;
  readonly surprises: Ledger<Surprise>;
}

export function openLedgers(folder: string): Ledgers {
  return {
    sent: new Ledger(folder, 'sent'),
    acknowledged: new Ledger(folder, 'acknowledged'),
    eventCalls: new Ledger(folder, 'event-calls'),
    receipts: new Ledger(folder, 'receipts'),
    runRequests: new Ledger(folder, 'run-requests'),
    deliveries: new Ledger(folder, 'deliveries'),
    resumedJobs: new Ledger(folder, 'resumed-jobs'),
    stepCalls: new Ledger(folder, 'step-calls'),
    pulledJobs: new Ledger(folder, 'pulled-jobs'),
    pulledAttempts: new Ledger(folder, 'pulled-attempts'),
    messages: new Ledger(folder, 'messages'),
    actions: new Ledger(folder, 'actions'),
    faults: new Ledger(folder, 'faults'),
    lags: new Ledger(folder, 'lags'),
    surprises: new Ledger(folder, 'surprises'),
  };
}

/** The number that ends a job's id or a delivery's. */
export function jobNumber(id: string): number {
  return Number(id.slice(id.lastIndexOf('_') + 1));
}
