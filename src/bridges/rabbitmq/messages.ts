import type { Message, Options } from 'amqplib';
import type { DeadLetter, Outgoing } from '../../core/bridges/bridge.ts';
import type { HeaderValue } from '../../core/messages/headers.ts';
import { contentTypeSchema } from '../../core/messages/message-options.ts';
import { digestOf } from '../../store/digest.ts';
import { fromFieldTable, toFieldTable } from './field-values.ts';
import { readDeath } from './read-death.ts';

export const RABBITMQ = 'rabbitmq';

/** The header of a replayed message. It holds the attempt's mark, a space, and the queue that it was sent to. */
export const MARK_HEADER = 'x-reprise-replay';

/** The name of each property in AMQP, by its name in amqplib. */
const PROPERTIES = Object.entries({
  contentEncoding: 'content_encoding',
  deliveryMode: 'delivery_mode',
  priority: 'priority',
  correlationId: 'correlation_id',
  replyTo: 'reply_to',
  expiration: 'expiration',
  messageId: 'message_id',
  timestamp: 'timestamp',
  type: 'type',
  userId: 'user_id',
  appId: 'app_id',
}) as [keyof Message['properties'], string][];

/** `CC` and `BCC` would be added to the routing keys, and the broker writes the others afresh. */
const NOT_REPLAYED = /^(B?CC|x-death|x-(first|last)-death-.*|x-(delivery|acquired)-count)$/;

export function toDeadLetter({ content: body, fields, properties: given }: Message): DeadLetter {
  const headers = fromFieldTable(given.headers ?? {});
  const { queue, exchange = fields.exchange, routingKey = fields.routingKey, error, failedAt } = readDeath(headers);
  const properties: Record<string, HeaderValue> = { exchange, routing_key: routingKey };
  for (const [own, name] of PROPERTIES) if (given[own] !== undefined) properties[name] = given[own];
  const contentType = contentTypeSchema.safeParse(given.contentType ?? '').success ? given.contentType : undefined;
  if (contentType !== given.contentType) properties.content_type = given.contentType;

  const marked = headers[MARK_HEADER];
  const [, mark, target] = (typeof marked === 'string' && /^(\S+) (.*)$/s.exec(marked)) || [];
  const deaths = (): string => JSON.stringify([given.messageId, marked, given.headers?.['x-death']]);
  return {
    body,
    headers,
    contentType,
    origin: { system: RABBITMQ, queue, properties },
    error,
    failedAt,
    // Without an id, two messages that look the same may be different ones.
    key: given.messageId ? digestOf(body) + deaths() : undefined,
    isFirstDelivery: !fields.redelivered,
    // A consumer may have passed the message on with its headers, to die in another queue.
    mark: queue === undefined || queue === target ? mark : undefined,
  };
}

/** How a job is published to `target`. It keeps its routing key, by which a dead-letter exchange may route it again. */
export function toPublication(
  { job, mark }: Outgoing,
  target: string,
): { routingKey: string; options: Options.Publish } {
  const { origin } = job;
  const properties = (origin?.system === RABBITMQ && origin.properties) || { delivery_mode: 2 };
  const headers = toFieldTable(job.headers, NOT_REPLAYED);
  headers[MARK_HEADER] = `${mark} ${target}`;
  const options: Record<string, unknown> = {
    mandatory: true,
    headers,
    contentType: job.contentType ?? properties.content_type,
  };
  // The broker refuses a `user_id` that is not the publisher's own.
  for (const [own, name] of PROPERTIES) if (own !== 'userId') options[own] = properties[name];
  return { routingKey: typeof properties.routing_key === 'string' ? properties.routing_key : target, options };
}
