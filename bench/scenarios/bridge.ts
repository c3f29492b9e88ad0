import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ChannelModel, type ConfirmChannel, connect } from 'amqplib';
import { createReprise, type Reprise } from 'reprise-queue';
import { startRabbitMqServer } from '../../test/support/rabbitmq-server.ts';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { QUEUE } from '../systems/connection.ts';
import { time } from '../time.ts';
import { perSecond, type Trial } from '../workloads/trial.ts';
import type { Figures, Finding } from './catalog.ts';

const [WORK, DEAD_LETTERS] = ['work', 'dead-letters'];

/** The baselines have as many messages in flight as the bridge has by default. */
const PREFETCH = 1000;
const UNCONFIRMED = 2000;

const LEAST_SHARE = 0.7;

const COMPARED = [
  ['taken in/s', 'bare consumer/s'],
  ['replayed/s', 'bare publisher/s'],
] as const;

/**
 * Takes persistent dead letters in from RabbitMQ, and replays them. A consumer that only acknowledges, and a publisher that
 * only waits for confirmations, move the same messages through the same broker.
 */
export async function measureBridge({ events, database }: Trial): Promise<Figures> {
  await using cleanup = new AsyncDisposableStack();
  const server = await startRabbitMqServer();
  cleanup.defer(server.stop);
  const connection = cleanup.adopt(await connect(server.url, { noDelay: true }), (open) => open.close());
  const channel = await connection.createConfirmChannel();
  const reprise = cleanup.adopt(await createReprise({ database }), (open) => open.close());
  const count = events.length;

  await makeDeadLetters(channel, events);
  const consumeMs = await time(() => consume(connection, count));
  await makeDeadLetters(channel, events);
  const pending = new Counter();
  reprise.on('pending', () => pending.add());
  const intakeMs = await time(() => {
    reprise.queue(QUEUE, { rabbitmq: { url: server.url, deadLetters: DEAD_LETTERS } });
    return pending.reached(count);
  });
  assert.equal((await reprise.dlq.stats()).pending, count);

  await declareWork(channel, {});
  const publishMs = await time(() => publish(channel, events));
  await declareWork(channel, {});
  const replayMs = await time(() => replay(reprise, channel, count));
  assert.equal((await channel.checkQueue(WORK)).messageCount, count);
  assert.equal((await channel.checkQueue(DEAD_LETTERS)).messageCount, 0);

  return {
    'taken in/s': perSecond(count, intakeMs),
    'bare consumer/s': perSecond(count, consumeMs),
    'replayed/s': perSecond(count, replayMs),
    'bare publisher/s': perSecond(count, publishMs),
  };
}

export function judgeBridge(own: Figures): Finding[] {
  return COMPARED.map(([figure, baseline]) => {
    const share = (own[figure] ?? 0) / (own[baseline] ?? Infinity);
    const target = `${Math.round(share * 100)}% of the ${baseline.replace('/s', '')}, at least ${LEAST_SHARE * 100}%`;
    return { target, met: share >= LEAST_SHARE };
  });
}

async function declareWork(channel: ConfirmChannel, options: object): Promise<void> {
  await channel.deleteQueue(WORK);
  await channel.assertQueue(WORK, options);
}

/** The broker itself makes the dead letters, with their `x-death` headers, from a queue that may hold nothing. */
async function makeDeadLetters(channel: ConfirmChannel, events: readonly AnalyticsEvent[]): Promise<void> {
  await channel.assertQueue(DEAD_LETTERS);
  await declareWork(channel, { maxLength: 0, deadLetterExchange: '', deadLetterRoutingKey: DEAD_LETTERS });
  await publish(channel, events);
  await waitForLength(channel, DEAD_LETTERS, events.length);
}

async function publish(channel: ConfirmChannel, events: readonly AnalyticsEvent[]): Promise<void> {
  const confirmed = new Counter();
  for (const [index, event] of events.entries()) {
    if (index % (UNCONFIRMED / 8) === 0) await confirmed.reached(index - UNCONFIRMED + UNCONFIRMED / 8);
    const options = { persistent: true, mandatory: true, contentType: 'application/json', messageId: event.message_id };
    channel.sendToQueue(WORK, Buffer.from(JSON.stringify(event)), options, (error) => {
      assert.ifError(error);
      confirmed.add();
    });
  }
  await confirmed.reached(events.length);
}

async function consume(connection: ChannelModel, count: number): Promise<void> {
  const channel = await connection.createChannel();
  const received = new Counter();
  await channel.prefetch(PREFETCH);
  await channel.consume(DEAD_LETTERS, (message) => {
    assert(message);
    const { deliveryTag } = message.fields;
    if (deliveryTag % (PREFETCH / 4) === 0 || deliveryTag === count) channel.ack(message, true);
    received.add();
  });
  await received.reached(count);
  await channel.close();
}

/** Resolves once the broker has confirmed every message, and the database has every attempt as settling. */
async function replay({ dlq }: Reprise, channel: ConfirmChannel, count: number): Promise<void> {
  let replayId: string | undefined;
  for (let remaining = count; remaining > 0; ) {
    const started = await dlq.replayMatching({ confirmCount: remaining, rate: 100_000, replayId });
    remaining = started.remaining;
    replayId = started.replayId ?? undefined;
  }
  await waitForLength(channel, WORK, count);
  while ((await dlq.queues()).items[0]?.bridge?.settling !== count) await sleep(10);
}

async function waitForLength(channel: ConfirmChannel, queue: string, count: number): Promise<void> {
  while ((await channel.checkQueue(queue)).messageCount < count) await sleep(20);
}
