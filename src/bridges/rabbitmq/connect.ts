import type { SecureContext } from 'node:tls';
import type * as Amqp from 'amqplib';
import type { BridgeConnection } from '../../core/bridges/bridge.ts';
import type { RabbitMqOptions } from '../../core/bridges/rabbitmq-options.ts';
import { unlessAborted } from '../../core/jobs/abortable.ts';
import { readThrown } from '../../core/jobs/read-thrown.ts';
import { BATCHES_AT_ONCE, Consumer } from './consumer.ts';
import { Publisher } from './publisher.ts';
import { explained, reopening } from './watched-channel.ts';

const CONNECT_MS = 10_000;
const CLOSE_MS = 1000;

/** The broker's own default of a minute would let a dead connection go unnoticed for two. */
const HEARTBEAT_SECONDS = 15;

/**
 * Opens one connection to consume and another to publish. A broker that is short of memory stops reading from a connection
 * that publishes, and the acknowledgements that would free its memory must still reach it.
 */
export async function connect(
  amqp: typeof Amqp,
  options: RabbitMqOptions<number>,
  secureContext: SecureContext | undefined,
): Promise<BridgeConnection> {
  const { deadLetters, prefetch = 1000, settle = 60_000 } = options;
  const url = new URL(options.url);
  if (!url.searchParams.has('heartbeat')) url.searchParams.set('heartbeat', String(HEARTBEAT_SECONDS));
  const sockets = new AbortController();
  let consumer: Consumer | undefined;
  const lose = (error: unknown): void => consumer?.fail(explained(error ?? new Error('The connection was closed')));

  const open = async (purpose: string): Promise<Amqp.ChannelModel> => {
    const clientProperties = { connection_name: `Reprise ${purpose} ${deadLetters}` };
    const socketOptions = { signal: sockets.signal, noDelay: true, secureContext, clientProperties };
    return (await amqp.connect(url.href, socketOptions)).on('error', lose).on('close', lose);
  };

  const start = async (): Promise<BridgeConnection> => {
    const consuming = await open('consuming');
    const channel = (await consuming.createChannel()).on('error', lose);
    const own = new Consumer(channel, prefetch);
    consumer = own;
    const publishing = await open('replaying');
    const publisher = new Publisher(publishing, options);
    const inspector = reopening(() => consuming.createChannel());
    await channel.prefetch(prefetch);
    await channel.consume(deadLetters, own.take);
    return {
      batchesAtOnce: BATCHES_AT_ONCE,
      receive: () => own.receive(),
      send: (messages) => publisher.send(messages),
      countWaiting: async () => (await channel.checkQueue(deadLetters)).messageCount + own.waiting,
      async inspect(target) {
        const watched = await inspector();
        const { consumerCount, messageCount } = await watched.channel.checkQueue(target).catch((error: unknown) => {
          // The queue is gone for now.
          if (watched.refusal) return { consumerCount: 0, messageCount: 0 };
          throw error;
        });
        return { consumed: consumerCount > 0, backlog: messageCount, settleMs: settle };
      },
      async close() {
        // The channel is closed first, so that its last acknowledgement is not overtaken.
        const closing = Promise.allSettled([channel.close().finally(() => consuming.close()), publishing.close()]);
        await unlessAborted(closing, AbortSignal.timeout(CLOSE_MS)).finally(() => sockets.abort());
      },
    };
  };

  const timeout = AbortSignal.timeout(CONNECT_MS);
  try {
    return await unlessAborted(start(), timeout);
  } catch (error) {
    sockets.abort();
    throw new Error(
      `Cannot read ${deadLetters} from RabbitMQ at ${url.host}: ${timeout.aborted ? 'it did not answer in time' : reasonOf(error)}`,
    );
  }
}

function reasonOf(error: unknown): string {
  const { message } = readThrown(explained(error));
  // amqplib does not pass on the broker's reason for this one.
  return message.startsWith('Expected ConnectionOpenOk')
    ? 'the virtual host does not exist, or this user may not use it'
    : message;
}
