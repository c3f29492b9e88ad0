import type { DeadLetter } from '../../core/bridges/bridge.ts';
import { isTable, type MessageHeaders } from '../../core/messages/headers.ts';

/** What a message's headers say about its death. */
export interface Death extends Pick<DeadLetter, 'error' | 'failedAt'> {
  /** The queue that it died in. */
  readonly queue: string | undefined;
  /** How it had been published to that queue. */
  readonly exchange: string | undefined;
  readonly routingKey: string | undefined;
}

/** The headers in which Spring AMQP, MassTransit and NServiceBus report the exception of a message that they move. */
const EXCEPTION_HEADERS = [
  { message: 'x-exception-message', type: '', stack: 'x-exception-stacktrace' },
  { message: 'MT-Fault-Message', type: 'MT-Fault-ExceptionType', stack: 'MT-Fault-StackTrace' },
  {
    message: 'NServiceBus.ExceptionInfo.Message',
    type: 'NServiceBus.ExceptionInfo.ExceptionType',
    stack: 'NServiceBus.ExceptionInfo.StackTrace',
  },
];

const REASONS = new Map([
  ['rejected', 'Rejected by a consumer of'],
  ['expired', 'Expired while waiting in'],
  ['maxlen', 'Dropped by the length limit of'],
  ['delivery_limit', 'Reached the delivery limit of'],
]);

/** The broker gives times in whole seconds, so the time of arrival is closer for a death that is this recent. */
const RECENT_MS = 2000;

export function readDeath(headers: MessageHeaders): Death {
  const deaths = Array.isArray(headers['x-death']) ? headers['x-death'].filter(isTable) : [];
  // The list has the latest death first. A message that expires after another death was only waiting in a delay queue.
  const death = deaths.find(({ reason }) => reason !== 'expired') ?? deaths[0];
  const routingKeys = death?.['routing-keys'];
  const queue = textOf(headers['NServiceBus.FailedQ']) ?? textOf(death?.queue);
  // After several deaths in one queue, the time is that of the first.
  const time = death?.count === 1 && death.time instanceof Date ? death.time : undefined;
  return {
    queue,
    exchange: textOf(death?.exchange ?? headers['x-original-exchange']),
    routingKey: textOf(Array.isArray(routingKeys) ? routingKeys[0] : headers['x-original-routingKey']),
    error: exceptionOf(headers) ?? errorOf(textOf(death?.reason), queue),
    failedAt: time && Date.now() - time.getTime() > RECENT_MS ? time : undefined,
  };
}

function exceptionOf(headers: MessageHeaders): DeadLetter['error'] | undefined {
  const names = EXCEPTION_HEADERS.find(({ message }) => textOf(headers[message]));
  if (!names) return undefined;
  const [message = '', code, stack] = [names.message, names.type, names.stack].map((name) => textOf(headers[name]));
  return { message, code, stack };
}

function errorOf(reason: string | undefined, queue: string | undefined): DeadLetter['error'] {
  if (reason === undefined || queue === undefined)
    return { message: 'Published to the dead-letter queue with no reason' };
  return { message: `${REASONS.get(reason) ?? 'Dead-lettered from'} ${queue}`, code: reason };
}

function textOf(value: unknown): string | undefined {
  if (value instanceof Buffer) return value.toString();
  return typeof value === 'string' ? value : undefined;
}
