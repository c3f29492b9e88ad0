import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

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

/** One request to the receiver, and its answer. */
export interface Delivery extends Period {
  readonly id: number;
  readonly attempt: number;
  readonly digest: number;
  /** The process that sent it. */
  readonly worker: string;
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

/** Something that no fault excuses: a crash, or an error other than "unavailable". */
export interface Surprise {
  readonly what: string;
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

/** What the run saw for itself. Nothing here is read from the database. */
export interface Ledgers {
  readonly sent: Ledger<Sent>;
  readonly acknowledged: Ledger<Acknowledged>;
  readonly deliveries: Ledger<Delivery>;
  readonly actions: Ledger<Action>;
  readonly faults: Ledger<Fault>;
  /** When the run's own process, and so the receiver and the proxies, stood still for want of a processor. */
  readonly lags: Ledger<Period>;
  readonly surprises: Ledger<Surprise>;
}

export function openLedgers(folder: string): Ledgers {
  return {
    sent: new Ledger(folder, 'sent'),
    acknowledged: new Ledger(folder, 'acknowledged'),
    deliveries: new Ledger(folder, 'deliveries'),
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
