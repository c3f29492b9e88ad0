import { setTimeout as sleep } from 'node:timers/promises';
import { type Bridge, type DeadLetter, HoldQueue, type Outgoing, type SentOutcome } from '../../src/index.ts';

/** A system of a user's own, behind the public interface. The test decides what becomes of each message. */
export class MemoryBroker {
  /** Dead letters stay here until they are acknowledged. */
  readonly letters: DeadLetter[] = [];
  readonly sent: Outgoing[] = [];
  readonly cursors: (string | null)[] = [];
  readonly target = { consumed: true, backlog: 0, settleMs: 100 };
  readonly outcomes = new Map<string, SentOutcome>();
  /** While it is set, connections fail with it. */
  outage: string | null = null;
  looks = 0;
  onSend: (message: Outgoing, id: string) => void = () => {};
  #received = 0;

  add(body: string, fields: Partial<DeadLetter> = {}) {
    this.letters.push({ body: Buffer.from(body), error: { message: 'Rejected' }, ...fields });
  }

  /** Makes a message that was sent a dead letter again. */
  giveBack({ job, mark }: Outgoing) {
    this.letters.push({ body: job.body, mark, error: { message: 'Rejected again' } });
  }

  bridge({ givesIds = false, knowsOutcomes = false } = {}): Bridge {
    return {
      kind: 'memory',
      source: 'dead',
      secrets: ['broker-password'],
      connect: async ({ cursor }) => {
        this.#throwIfDown();
        this.cursors.push(cursor);
        let isOpen = true;
        const inspect = async () => {
          this.looks++;
          return { ...this.target };
        };
        return {
          receive: async () => {
            while (isOpen && this.letters.length === 0 && !this.outage) await sleep(5);
            this.#throwIfDown();
            const letters = [...this.letters];
            this.#received += letters.length;
            return { letters, cursor: `${this.#received}`, acknowledge: () => this.letters.splice(0, letters.length) };
          },
          send: async (messages) => {
            if (this.outage) throw new HoldQueue(this.outage);
            return messages.map((message) => {
              const id = `sent-${this.sent.push(message)}`;
              this.onSend(message, id);
              return { target: 'work', id: givesIds || knowsOutcomes ? id : undefined };
            });
          },
          close: async () => {
            isOpen = false;
          },
          ...(knowsOutcomes
            ? { outcomesOf: async (ids) => ids.map((id) => this.outcomes.get(id) ?? 'waiting') }
            : { inspect, countWaiting: async () => this.letters.length }),
        };
      },
    };
  }

  #throwIfDown() {
    if (this.outage) throw new Error(this.outage);
  }
}
