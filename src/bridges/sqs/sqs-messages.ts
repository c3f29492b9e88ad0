import { isUtf8 } from 'node:buffer';
import type { Message, MessageAttributeValue, SendMessageBatchRequestEntry } from '@aws-sdk/client-sqs';
import type { DeadLetter, Outgoing } from '../../core/bridges/bridge.ts';
import { PermanentError } from '../../core/jobs/handler-signals.ts';
import { isTable, type MessageHeaders } from '../../core/messages/headers.ts';
import { digestOf } from '../../store/digest.ts';
import { isFifo, queueNameOf } from './queue-url.ts';

/** A message for `SendMessageBatch`, before it has a place in a batch. */
export type SqsEntry = Omit<SendMessageBatchRequestEntry, 'Id'>;

/** `source` is the URL of the queue that SQS moved the message from, if it did. */
export function deadLetterOf(message: Message, source: string | undefined): DeadLetter {
  const attributes = Object.entries(message.MessageAttributes ?? {});
  // A number stays text, because it may have 38 digits.
  const headers = Object.fromEntries(attributes.map(([name, value]) => [name, value.StringValue ?? value.BinaryValue]));
  const types = attributes.flatMap(([name, { DataType }]) =>
    DataType === 'String' || DataType === 'Binary' ? [] : [[name, DataType]],
  );
  const queue = source && queueNameOf(source);
  const properties = {
    MessageId: message.MessageId,
    ...message.Attributes,
    AttributeTypes: types.length > 0 ? Object.fromEntries(types) : undefined,
  };
  return {
    body: Buffer.from(message.Body ?? ''),
    headers,
    origin: { system: 'sqs', queue, properties },
    error: errorOf(headers, queue),
    // Each send gives a message a new id, so an id fails only once.
    key: message.MessageId,
    id: message.MessageId,
  };
}

/** SQS records no error. Lambda and EventBridge put theirs in attributes. */
function errorOf(headers: MessageHeaders, sourceName: string | undefined): DeadLetter['error'] {
  const message = textOf(headers.ErrorMessage) ?? textOf(headers.ERROR_MESSAGE);
  if (message) return { message, code: textOf(headers.ErrorCode) ?? textOf(headers.ERROR_CODE) };
  if (!sourceName) return { message: 'The message was sent to the dead-letter queue with no reason' };
  return { message: `The consumer of ${sourceName} received the message too many times`, code: 'maxReceiveCount' };
}

/** The message as it was first sent, with any edit. No attribute is added, because SQS allows only ten. */
export function entryOf({ job, mark }: Outgoing, target: string): SqsEntry {
  if (!isUtf8(job.body)) throw new PermanentError('SQS takes only text, and the body is not UTF-8');
  const { AttributeTypes, AWSTraceHeader, MessageGroupId } = job.origin?.properties ?? {};
  const types = new Map(isTable(AttributeTypes) ? Object.entries(AttributeTypes) : []);
  const attributes = Object.entries(job.headers).map(([name, value]): [string, MessageAttributeValue] => {
    const type = textOf(types.get(name));
    if (value instanceof Uint8Array) return [name, { DataType: type ?? 'Binary', BinaryValue: value }];
    return [name, { DataType: type ?? 'String', StringValue: String(value) }];
  });
  const trace = textOf(AWSTraceHeader);
  return {
    MessageBody: Buffer.from(job.body).toString(),
    MessageAttributes: attributes.length > 0 ? Object.fromEntries(attributes) : undefined,
    MessageSystemAttributes: trace ? { AWSTraceHeader: { DataType: 'String', StringValue: trace } } : undefined,
    MessageGroupId: textOf(MessageGroupId) ?? (isFifo(target) ? job.id : undefined),
    // For five minutes, a FIFO queue accepts and then drops a message whose deduplication id it has seen.
    MessageDeduplicationId: isFifo(target) ? digestOf(mark) : undefined,
  };
}

/** The bytes that count towards the size limit of a batch. */
export function sizeOf({ MessageBody = '', MessageAttributes = {} }: SqsEntry): number {
  return Object.entries(MessageAttributes).reduce(
    (size, [name, { DataType, StringValue, BinaryValue }]) =>
      size + Buffer.byteLength(`${name}${DataType}${StringValue ?? ''}`) + (BinaryValue?.length ?? 0),
    Buffer.byteLength(MessageBody),
  );
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}
