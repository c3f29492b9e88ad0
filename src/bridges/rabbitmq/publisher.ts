import type { ChannelModel, ConfirmChannel, Message } from 'amqplib';
import type { Outgoing, Sent } from '../../core/bridges/bridge.ts';
import { AMQP_NAME_BYTES, type RabbitMqOptions } from '../../core/bridges/rabbitmq-options.ts';
import { groupBy } from '../../core/group-by.ts';
import { HoldQueue, PermanentError } from '../../core/jobs/handler-signals.ts';
import { digestOf } from '../../store/digest.ts';
import { MARK_HEADER, RABBITMQ, toPublication } from './messages.ts';
import { reopening, type Watched } from './watched-channel.ts';

const EXCHANGE_PREFIX = 'reprise.replay.';

/** A queue that is deleted and declared again loses its binding, so a binding is relied on for only this long. */
const BINDING_MS = 1000;

/** Sends messages back to their queues. Each queue has its own channel, so that a refusal fails no other queue's messages. */
export class Publisher {
  readonly #connection: ChannelModel;
  readonly #options: RabbitMqOptions<number>;
  readonly #routes = new Map<string, Route>();

  constructor(connection: ChannelModel, options: RabbitMqOptions<number>) {
    this.#connection = connection;
    this.#options = options;
  }

  async send(messages: readonly Outgoing[]): Promise<(Sent | Error)[]> {
    const results = new Map<Outgoing, Sent | Error>();
    const sendings = [...groupBy(messages, (message) => this.#targetOf(message))].map(async ([target, own]) => {
      const sent = target === undefined ? [] : await this.#routeTo(target).send(own);
      for (const [index, result] of sent.entries()) results.set(own[index] as Outgoing, result);
    });
    await Promise.all(sendings);
    const advice = 'The message does not say which queue it died in. Name one with the option rabbitmq.replayTo';
    return messages.map((message) => results.get(message) ?? new PermanentError(advice));
  }

  #targetOf({ job: { origin } }: Outgoing): string | undefined {
    const { deadLetters, replayTo } = this.#options;
    return (origin?.system === RABBITMQ && origin.queue !== deadLetters && origin.queue) || replayTo;
  }

  #routeTo(target: string): Route {
    const route = this.#routes.get(target) ?? new Route(this.#connection, target);
    this.#routes.set(target, route);
    return route;
  }
}

/**
 * The way to one queue: a fanout exchange that is bound only to it. The original exchange would give other subscribers a
 * second copy, and the default exchange would replace the routing key.
 */
class Route {
  readonly #target: string;
  readonly #exchange: string;
  readonly #open: () => Promise<Watched<ConfirmChannel>>;
  /** The mark headers of the messages that reached no queue. The broker returns a message before it confirms it. */
  readonly #unroutable = new Set<unknown>();
  #binding: { channel: ConfirmChannel; until: number; done: Promise<unknown> } | undefined;

  constructor(connection: ChannelModel, target: string) {
    this.#target = target;
    const name = EXCHANGE_PREFIX + target;
    this.#exchange = Buffer.byteLength(name) <= AMQP_NAME_BYTES ? name : EXCHANGE_PREFIX + digestOf(target);
    this.#open = reopening(async () => {
      const channel = await connection.createConfirmChannel();
      return channel.on('return', ({ properties }: Message) => this.#unroutable.add(properties.headers?.[MARK_HEADER]));
    });
  }

  async send(messages: readonly Outgoing[]): Promise<(Sent | Error)[]> {
    let watched: Watched<ConfirmChannel> | undefined;
    let results: (Sent | Error | null)[];
    try {
      watched = await this.#open();
      const { channel } = watched;
      await this.#bind(channel);
      results = await Promise.all(messages.map((message) => this.#publish(channel, message)));
    } catch {
      // Only a closed channel makes these requests fail, and the line below gives the reason for that.
      results = messages.map(() => null);
    }
    return results.map((result) => result ?? watched?.refusal ?? new HoldQueue('The connection to RabbitMQ was lost'));
  }

  #bind(channel: ConfirmChannel): Promise<unknown> {
    if (this.#binding?.channel !== channel || this.#binding.until < performance.now()) {
      const done = channel
        .checkQueue(this.#target)
        .then(() => channel.assertExchange(this.#exchange, 'fanout', { autoDelete: true }))
        .then(() => channel.bindQueue(this.#target, this.#exchange, ''));
      this.#binding = { channel, until: performance.now() + BINDING_MS, done };
    }
    return this.#binding.done;
  }

  /** Gives null if the channel closes before the broker has answered. */
  #publish(channel: ConfirmChannel, message: Outgoing): Promise<Sent | Error | null> {
    const target = this.#target;
    return new Promise((resolve) => {
      try {
        const { routingKey, options } = toPublication(message, target);
        const { buffer, byteOffset, byteLength } = message.job.body;
        const body = Buffer.from(buffer, byteOffset, byteLength);
        channel.publish(this.#exchange, routingKey, body, options, (error: Error | null) => {
          if (this.#unroutable.delete(options.headers[MARK_HEADER]))
            resolve(new Error(`RabbitMQ could not route the message to ${target}`));
          else if (error?.message === 'message nacked')
            resolve(new Error(`RabbitMQ refused the message. The queue ${target} may be full`));
          else resolve(error ? null : { target });
        });
      } catch (error) {
        const { name, message: reason } = error as Error;
        resolve(
          name === 'IllegalOperationError' ? null : new PermanentError(`The message cannot be encoded: ${reason}`),
        );
      }
    });
  }
}
