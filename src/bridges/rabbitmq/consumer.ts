import type { Channel, ConsumeMessage } from 'amqplib';
import type { Received } from '../../core/bridges/bridge.ts';
import { toDeadLetter } from './messages.ts';

const BATCH_BYTES = 8 * 1024 * 1024;

/** One batch is prepared while the database writes another. */
export const BATCHES_AT_ONCE = 2;

/** Holds the dead letters that the broker has delivered until they are asked for. It never gives one back. */
export class Consumer {
  readonly #channel: Channel;
  readonly #batchSize: number;
  readonly #waiting: ConsumeMessage[] = [];
  #lost: Error | undefined;
  #wake: (() => void) | undefined;

  /** The `prefetch` has room for one more batch than is being stored, so that the broker can send that one meanwhile. */
  constructor(channel: Channel, prefetch: number) {
    this.#channel = channel;
    this.#batchSize = Math.ceil(prefetch / (BATCHES_AT_ONCE + 1));
  }

  /** How many dead letters have been delivered, and not asked for yet. */
  get waiting(): number {
    return this.#waiting.length;
  }

  readonly take = (message: ConsumeMessage | null): void => {
    if (message) this.#waiting.push(message);
    else this.fail(new Error('The dead-letter queue was deleted, or its node went down'));
    this.#wake?.();
  };

  /** Makes `receive` reject from now on, with the first reason that is given. */
  readonly fail = (reason: Error): void => {
    this.#lost ??= reason;
    this.#wake?.();
  };

  async receive(): Promise<Received> {
    if (this.#waiting.length === 0 && !this.#lost) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      this.#wake = undefined;
    }
    // This lets in the messages that have arrived since, and sends the last acknowledgement.
    await new Promise(setImmediate);
    if (this.#lost) throw this.#lost;
    let bytes = 0;
    const last = this.#waiting.findIndex(({ content }, index) => {
      bytes += content.length;
      return bytes >= BATCH_BYTES || index + 1 === this.#batchSize;
    });
    const messages = this.#waiting.splice(0, last === -1 ? this.#waiting.length : last + 1);
    const acknowledge = (): void => {
      if (this.#lost) throw this.#lost;
      this.#channel.ack(messages.at(-1) as ConsumeMessage, true);
    };
    return { letters: messages.map(toDeadLetter), acknowledge };
  }
}
