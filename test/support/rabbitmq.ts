import { randomUUID } from 'node:crypto';
import { type ConsumeMessage, connect, type Options } from 'amqplib';
import { inject, onTestFinished } from 'vitest';
import { rabbitMqUrl } from './rabbitmq-server.ts';

/** Null where there is no RabbitMQ to test on. */
export const rabbitMqPort = inject('rabbitMqPort');

export type QueueType = 'classic' | 'quorum';

/**
 * What a team already has: a topic exchange with two subscribers. One of them, `work`, has a dead-letter exchange that
 * routes by the message's own key.
 */
export async function declareApp(type: QueueType = 'classic', workArguments: object = {}) {
  const port = rabbitMqPort as number;
  // The names have no digits, which the pattern of a cause would mask.
  const prefix = randomUUID()
    .slice(0, 8)
    .replace(/\d/g, (digit) => 'ghijklmnop'[Number(digit)]);
  const [exchange, deadExchange, work, other, deadLetters] = ['events', 'dead', 'work', 'other', 'dlq'].map(
    (name) => `${prefix}.${name}`,
  );
  const connection = await connect(rabbitMqUrl(port), { noDelay: true });
  const channel = await connection.createConfirmChannel();
  onTestFinished(async () => {
    for (const queue of [work, other, deadLetters]) await channel.deleteQueue(queue);
    await connection.close();
  });
  await channel.assertExchange(exchange, 'topic');
  await channel.assertExchange(deadExchange, 'direct');
  const declareWork = async () => {
    await channel.assertQueue(work, {
      deadLetterExchange: deadExchange,
      arguments: { 'x-queue-type': type, ...workArguments },
    });
    await channel.bindQueue(work, exchange, 'order.*');
  };
  await declareWork();
  await channel.assertQueue(other);
  await channel.assertQueue(deadLetters, { arguments: { 'x-queue-type': type } });
  await channel.bindQueue(other, exchange, 'order.*');
  await channel.bindQueue(deadLetters, deadExchange, 'order.paid');

  let consumerTag = '';
  const app = {
    channel,
    work,
    other,
    deadLetters,
    declareWork,
    rabbitmq: { url: rabbitMqUrl(port, 'bridge'), deadLetters, settle: '200ms' },
    /** While it is true, the consumer rejects every message. */
    isBroken: true,
    rejected: 0,
    handled: [] as ConsumeMessage[],
    async startConsumer() {
      ({ consumerTag } = await channel.consume(work, (message) => {
        if (!message) return;
        if (app.isBroken) app.rejected++;
        else app.handled.push(message);
        if (app.isBroken) channel.reject(message, false);
        else channel.ack(message);
      }));
    },
    stopConsumer: () => channel.cancel(consumerTag),
    publish(body: Buffer | string, options: Options.Publish = {}) {
      channel.publish(exchange, 'order.paid', Buffer.from(body), { persistent: true, ...options });
    },
    lengthOf: async (queue: string) => (await channel.checkQueue(queue)).messageCount,
  };
  await channel.prefetch(500);
  await app.startConsumer();
  return app;
}
