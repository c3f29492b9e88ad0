import { type ConfirmChannel, type ConsumeMessage, connect } from 'amqplib';
import type { Run } from '../run.ts';

const WORK = 'work';
export const DEAD_LETTERS = 'dead-letters';

/** Every tenth body is not text. */
function bodyOf(number: number): Buffer {
  return number % 10 === 0 ? Buffer.from(`\0\xff${number}`, 'latin1') : Buffer.from(`{ "number": ${number} }`);
}

/** The consumer rejects most messages once or twice, and one in fifty until it is fixed. */
function rejectionsOf(number: number): number {
  return number % 50 === 0 ? Infinity : 1 + (number % 2);
}

/** A producer and a consumer that know nothing of Reprise, and keep their own records. */
export class BrokerApp {
  /** The numbers of the messages that the broker has confirmed to the producer. */
  readonly confirmed: Set<number> = new Set();
  /** The numbers of the messages that the consumer has accepted. */
  readonly accepted: Set<number> = new Set();
  /** The numbers of the messages that arrived with other bytes than they were published with. */
  readonly altered: Set<number> = new Set();
  duplicates = 0;
  isFixed = false;
  readonly #run: Run;
  readonly #url: string;
  readonly #rejections = new Map<number, number>();
  #channel: ConfirmChannel | undefined;
  #published = 0;

  constructor(run: Run, url: string) {
    this.#run = run;
    this.#url = url;
  }

  /** Call it again after the broker has been killed. */
  async connect(): Promise<void> {
    const connection = (await connect(this.#url, { noDelay: true })).on('error', () => {});
    this.#run.defer(() => connection.close().catch(() => {}));
    const channel = await connection.createConfirmChannel();
    await channel.assertQueue(DEAD_LETTERS, { arguments: { 'x-queue-type': 'quorum' } });
    // With any other strategy, a broker that is killed can itself lose a message on its way to the dead-letter queue.
    await channel.assertQueue(WORK, {
      deadLetterExchange: '',
      deadLetterRoutingKey: DEAD_LETTERS,
      arguments: {
        'x-queue-type': 'quorum',
        'x-dead-letter-strategy': 'at-least-once',
        'x-overflow': 'reject-publish',
      },
    });
    await channel.prefetch(200);
    await channel.consume(WORK, (message) => message && this.#consume(channel, message));
    this.#channel = channel;
  }

  /** Resolves when the broker has confirmed the messages, or has been killed. */
  async publish(count: number): Promise<void> {
    const channel = this.#channel as ConfirmChannel;
    for (const end = this.#published + count; this.#published < end; ) {
      const number = ++this.#published;
      channel.sendToQueue(WORK, bodyOf(number), { persistent: true, messageId: String(number) }, (error) => {
        if (!error) this.confirmed.add(number);
      });
    }
    await channel.waitForConfirms().catch(() => {});
  }

  #consume(channel: ConfirmChannel, message: ConsumeMessage): void {
    const number = Number(message.properties.messageId);
    if (!message.content.equals(bodyOf(number))) this.altered.add(number);
    const rejections = this.#rejections.get(number) ?? 0;
    if (!this.isFixed && rejections < rejectionsOf(number)) {
      this.#rejections.set(number, rejections + 1);
      channel.reject(message, false);
      return;
    }
    if (this.accepted.has(number)) this.duplicates++;
    this.accepted.add(number);
    channel.ack(message);
  }
}
