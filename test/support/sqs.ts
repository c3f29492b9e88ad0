import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Message, type SendMessageRequest, SQS } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, inject, onTestFinished, vi } from 'vitest';
import { findFreePort, waitForLog } from './postgres-cluster.ts';

/** Null where there is no moto to test on. */
export const motoProgram = inject('moto');

/** Keeps the AWS SDK away from real keys and from the instance metadata service. */
export const AWS_ENV = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: 'dummy-key',
  AWS_SECRET_ACCESS_KEY: 'dummy-secret',
  AWS_REGION: 'us-east-1',
};

const LONG_POLL_STEP_MS = 150;
let motoPort = 0;
let lastRequest: Promise<unknown> = Promise.resolve();
let queueCount = 0;

/** Runs moto for the tests of the current suite. */
export function useMoto(): void {
  let stop = async () => {};
  beforeAll(async () => {
    motoPort = await findFreePort();
    const moto = spawn(motoProgram as string, ['-H', '127.0.0.1', '-p', String(motoPort)], {
      env: { ...AWS_ENV, MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const closed = once(moto, 'close');
    stop = async () => {
      moto.kill('SIGKILL');
      await closed;
    };
    await waitForLog(moto.stderr, 'Running on');
  });
  afterAll(() => stop());
}

/** moto loses messages if two requests change a queue at once, so it gets one at a time, and none that waits. */
function askMoto({ headers }: IncomingMessage, input: object) {
  const reply = lastRequest.then(async () => {
    const names = ['authorization', 'content-type', 'x-amz-target'];
    const response = await fetch(`http://127.0.0.1:${motoPort}`, {
      method: 'POST',
      headers: names.map((name): [string, string] => [name, String(headers[name])]),
      body: JSON.stringify({ ...input, WaitTimeSeconds: 0 }),
    });
    const text = await response.text();
    return { status: response.status, text: text.replaceAll(`127.0.0.1:${motoPort}`, String(headers.host)) };
  });
  lastRequest = reply.catch(() => {});
  return reply;
}

/** A loopback address of moto. It can refuse the credentials, which moto itself does not check. */
async function startEndpoint() {
  const endpoint = { port: 0, refuses: (_action: string): boolean => false };
  const server = createServer(async (request, response) => {
    try {
      const input = (await json(request)) as { WaitTimeSeconds?: number };
      const until = Date.now() + 1000 * (input.WaitTimeSeconds ?? 0);
      while (!response.destroyed) {
        const refusal = { __type: 'InvalidClientTokenId', message: 'The security token in the request is invalid' };
        const { status, text } = endpoint.refuses(String(request.headers['x-amz-target']).replace('AmazonSQS.', ''))
          ? { status: 403, text: JSON.stringify(refusal) }
          : await askMoto(request, input);
        if (status !== 200 || text.includes('"Messages"') || Date.now() >= until)
          return void response.writeHead(status, { 'content-type': 'application/x-amz-json-1.0' }).end(text);
        await sleep(LONG_POLL_STEP_MS);
      }
    } catch {
      response.destroy();
    }
  });
  const start = async () => {
    await once(server.listen(endpoint.port, '127.0.0.1'), 'listening');
    endpoint.port = (server.address() as AddressInfo).port;
  };
  const stop = () => void server.close().closeAllConnections();
  await start();
  onTestFinished(stop);
  return Object.assign(endpoint, { start, stop });
}

/** What a team already has: a queue with a redrive policy, its dead-letter queue, and a consumer. */
export async function declareSqsApp(type: 'standard' | 'FIFO' = 'standard') {
  for (const [name, value] of Object.entries(AWS_ENV)) vi.stubEnv(name, value);
  const [own, endpoint] = [await startEndpoint(), await startEndpoint()];
  const credentials = { accessKeyId: AWS_ENV.AWS_ACCESS_KEY_ID, secretAccessKey: AWS_ENV.AWS_SECRET_ACCESS_KEY };
  const client = new SQS({ endpoint: `http://127.0.0.1:${own.port}`, region: AWS_ENV.AWS_REGION, credentials });
  const isFifo = type === 'FIFO';
  const create = async (name: string, attributes: object) => {
    const { QueueUrl } = await client.createQueue({
      QueueName: `${name}-${queueCount++}${isFifo ? '.fifo' : ''}`,
      Attributes: { ...attributes, ...(isFifo && { FifoQueue: 'true', ContentBasedDeduplication: 'true' }) },
    });
    return QueueUrl as string;
  };
  const attributesOf = async (QueueUrl: string) =>
    (await client.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] })).Attributes ?? {};
  const deadLetters = await create('dead', { VisibilityTimeout: '2' });
  const redrive = { deadLetterTargetArn: (await attributesOf(deadLetters)).QueueArn, maxReceiveCount: 1 };
  const work = await create('work', { VisibilityTimeout: '1', RedrivePolicy: JSON.stringify(redrive) });

  let isConsuming = false;
  let consuming = Promise.resolve();
  const consume = async () => {
    while (isConsuming) {
      const { isBroken } = app;
      const { Messages = [] } = await client.receiveMessage({
        QueueUrl: work,
        MaxNumberOfMessages: 10,
        // A message that fails is visible again at once, and the next request moves it to the dead-letter queue.
        VisibilityTimeout: isBroken ? 0 : 60,
        MessageAttributeNames: ['All'],
        MessageSystemAttributeNames: ['All'],
      });
      if (Messages.length === 0) await sleep(LONG_POLL_STEP_MS);
      else if (isBroken) app.failures += Messages.length;
      else {
        app.handled.push(...Messages);
        const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
        await client.deleteMessageBatch({ QueueUrl: work, Entries });
      }
    }
  };
  const forBridge = (url: string) => url.replace(`:${own.port}/`, `:${endpoint.port}/`);
  const app = {
    /** Only the bridge uses this endpoint. */
    endpoint,
    work: forBridge(work),
    sqs: { deadLetters: forBridge(deadLetters) },
    isBroken: true,
    failures: 0,
    handled: [] as Message[],
    startConsumer() {
      isConsuming = true;
      consuming = consume();
    },
    stopConsumer() {
      isConsuming = false;
      return consuming;
    },
    async publish(messages: Omit<SendMessageRequest, 'QueueUrl'>[], to: 'work' | 'dead' = 'work') {
      for (let start = 0; start < messages.length; start += 10) {
        const Entries = messages.slice(start, start + 10).map((message, index) => ({ ...message, Id: String(index) }));
        await client.sendMessageBatch({ QueueUrl: to === 'work' ? work : deadLetters, Entries });
      }
    },
    async lengthOf(queue: 'work' | 'dead') {
      const counts = await attributesOf(queue === 'work' ? work : deadLetters);
      return Number(counts.ApproximateNumberOfMessages) + Number(counts.ApproximateNumberOfMessagesNotVisible);
    },
  };
  app.startConsumer();
  onTestFinished(async () => {
    await app.stopConsumer();
    client.destroy();
  });
  return app;
}
