import { setMaxListeners } from 'node:events';
import type * as Sdk from '@aws-sdk/client-sqs';
import type { SqsOptions } from '../../core/bridges/sqs-options.ts';
import { property } from '../../core/jobs/read-thrown.ts';
import { addressOf } from './queue-url.ts';

/** SQS receives, sends and deletes at most this many messages in one request. */
export const MESSAGES_IN_A_REQUEST = 10;

/** The request's limit is longer than the longest poll. */
const TIMEOUTS = { connectionTimeout: 10_000, requestTimeout: 30_000, throwOnRequestTimeout: true };

/** Refusals that are about the credentials or the rate of requests, and not about one queue or message. */
const NOT_ABOUT_THE_MESSAGE = /throttl|token|signature|expired|UnrecognizedClient|InvalidAccessKey/i;

/** Whether SQS has refused a request because of its queue or its messages. */
export function isRefusal(error: unknown): boolean {
  const status = Number(property(property(error, '$metadata'), 'httpStatusCode'));
  return status >= 400 && status < 500 && status !== 429 && !NOT_ABOUT_THE_MESSAGE.test(`${property(error, 'name')}`);
}

/** The requests that the bridge makes, with one client. */
export class SqsApi {
  readonly #sqs: Sdk.SQS;
  readonly #closed = new AbortController();
  readonly #options = { abortSignal: this.#closed.signal };

  constructor({ SQS }: typeof Sdk, { deadLetters, region, credentials }: SqsOptions<number>) {
    this.#sqs = new SQS({
      ...addressOf(deadLetters),
      ...(region && { region }),
      // The SDK changes the object that it is given.
      ...(credentials && { credentials: { ...credentials } as NonNullable<Sdk.SQSClientConfig['credentials']> }),
      useQueueUrlAsEndpoint: false,
      requestHandler: TIMEOUTS,
    });
    setMaxListeners(0, this.#closed.signal);
  }

  async attributesOf(url: string): Promise<Partial<Record<Sdk.QueueAttributeName, string>>> {
    const reply = await this.#sqs.getQueueAttributes({ QueueUrl: url, AttributeNames: ['All'] }, this.#options);
    return reply.Attributes ?? {};
  }

  /** The URLs of the queues that have this dead-letter queue. */
  async sourcesOf(url: string): Promise<string[]> {
    return (await this.#sqs.listDeadLetterSourceQueues({ QueueUrl: url }, this.#options)).queueUrls ?? [];
  }

  async receive(url: string, waitSeconds: number, visibilitySeconds: number): Promise<Sdk.Message[]> {
    const request: Sdk.ReceiveMessageRequest = {
      QueueUrl: url,
      MaxNumberOfMessages: MESSAGES_IN_A_REQUEST,
      WaitTimeSeconds: waitSeconds,
      VisibilityTimeout: visibilitySeconds,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['All'],
    };
    return (await this.#sqs.receiveMessage(request, this.#options)).Messages ?? [];
  }

  /** A message whose receipt has expired stays in the queue. It is received again, and dropped as a repeat. */
  async delete(url: string, messages: readonly Sdk.Message[]): Promise<void> {
    const Entries = messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    await this.#sqs.deleteMessageBatch({ QueueUrl: url, Entries }, this.#options);
  }

  send(url: string, Entries: Sdk.SendMessageBatchRequestEntry[]): Promise<Sdk.SendMessageBatchResult> {
    return this.#sqs.sendMessageBatch({ QueueUrl: url, Entries }, this.#options);
  }

  /** Ends every request, and fails all later ones. */
  close(): void {
    this.#closed.abort();
    this.#sqs.destroy();
  }
}
