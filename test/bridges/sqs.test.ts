import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { addressOf, urlOfArn } from '../../src/bridges/sqs/queue-url.ts';
import { deadLetterOf, entryOf } from '../../src/bridges/sqs/sqs-messages.ts';
import { targetStateOf } from '../../src/bridges/sqs/target-state.ts';
import type { Job } from '../../src/index.ts';
import { CANARY, repriseWith, serveBridge } from '../support/bridged-server.ts';
import { historyOf, numbers, openFresh, waitForCounts, waitForJob } from '../support/live-reprise.ts';
import { databaseBytes, folderWithConfig, runServe } from '../support/server-process.ts';
import { AWS_ENV, declareSqsApp, motoProgram, useMoto } from '../support/sqs.ts';
import { describeEachAddressableStore, sqlite } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

const SIZE = Number(process.env.TEST_INCIDENT_SIZE ?? 30);
const PATIENCE_MS = 30_000 + 100 * SIZE;
const SETTLE_MS = 500;
const settle = `${SETTLE_MS}ms`;
const env = { ...AWS_ENV, REPRISE_ADMIN_TOKEN: 'the-token-of-an-administrator-for-tests' };

const text = (StringValue: string, DataType = 'String') => ({ DataType, StringValue });

function bodyOf(number: number) {
  return number % 10 === 1 ? `<mail>${number} é 🙂</mail>\r\n` : `{ "mail": ${number}, "big": 9007199254740993 }`;
}

describe.skipIf(!motoProgram)('SQS', () => {
  useMoto();

  describeEachAddressableStore('A bridge', (store) => {
    it.each(['standard', 'FIFO'] as const)(
      'takes in an incident on %s queues, halts a canary, and reaches the fixed consumer byte for byte',
      { timeout: 3 * PATIENCE_MS },
      async (type) => {
        const app = await declareSqsApp(type);
        const messages = numbers(SIZE).map((number) => ({
          MessageBody: bodyOf(number),
          MessageGroupId: type === 'FIFO' ? `group-${number % 4}` : undefined,
          MessageAttributes: number % 3 === 0 ? { ErrorMessage: text(`No address for mail ${number}`) } : undefined,
        }));
        await app.publish(messages);
        await waitFor(async () => expect(await app.lengthOf('dead')).toBe(SIZE), PATIENCE_MS);
        const { database } = await store.create();
        const server = await serveBridge({ sqs: { ...app.sqs, settle } }, { database, env, patienceMs: PATIENCE_MS });
        const { waitForReply, read } = server;
        await waitForReply('dlq/stats', { pending: SIZE });
        expect((await server.cli.json('dlq causes')).items).toMatchObject([
          { pattern: expect.stringMatching(/too many times$/), count: Math.floor((2 * SIZE) / 3) },
          { pattern: expect.stringMatching(/^No address for mail /), count: Math.ceil(SIZE / 3) },
        ]);

        await app.stopConsumer();
        const first = await server.replayAll();
        await waitForReply('queues/bridged', { bridge: { settling: CANARY } });
        await sleep(3 * SETTLE_MS);
        expect([(await read('dlq/stats')).resolved, await app.lengthOf('work')]).toEqual([0, CANARY]);
        app.startConsumer();
        await waitForReply(first, { status: 'halted', left: 0 });
        await waitForReply('dlq/stats', { pending: SIZE, total: SIZE });
        expect(app.failures).toBe(SIZE + CANARY);

        await app.stopConsumer();
        app.isBroken = false;
        app.startConsumer();
        await waitForReply(await server.replayAll(), { status: 'finished', left: 0 });
        await waitForReply('dlq/stats', { resolved: SIZE, total: SIZE });
        await waitFor(async () => expect([await app.lengthOf('work'), await app.lengthOf('dead')]).toEqual([0, 0]));
        expect(app.handled.map(({ Body, Attributes }) => [Body, Attributes?.MessageGroupId]).sort()).toEqual(
          messages.map(({ MessageBody, MessageGroupId }) => [MessageBody, MessageGroupId]).sort(),
        );
      },
    );

    it('loses and doubles nothing when it is killed between storing and deleting', async () => {
      const app = await declareSqsApp();
      await app.stopConsumer();
      const messages = numbers(40).map((number) => ({ MessageBody: String(number) }));
      await app.publish(messages, 'dead');
      const setup = { database: (await store.create()).database, env };
      app.endpoint.refuses = (action) => action === 'DeleteMessageBatch';
      const first = await serveBridge({ sqs: app.sqs }, setup);
      await first.waitForReply('dlq/stats', { pending: 10 });
      await first.stop('SIGKILL');
      expect(await app.lengthOf('dead')).toBe(40);

      app.endpoint.refuses = () => false;
      const { read } = await serveBridge({ sqs: app.sqs }, setup);
      await waitFor(async () => expect(await app.lengthOf('dead')).toBe(0));
      expect(await read('dlq/stats')).toMatchObject({ pending: 40, total: 40 });
    });
  });

  it('holds only its own queue while SQS is down or refuses the credentials, and recovers', async () => {
    const app = await declareSqsApp();
    const credentials = { accessKeyId: 'dummy-key', secretAccessKey: 'hidden-dummy-secret' };
    const server = await serveBridge({ sqs: { ...app.sqs, settle, credentials } }, { env });
    const { waitForReply } = server;
    await app.publish([{ MessageBody: '1' }]);
    await waitForReply('dlq/stats', { pending: 1 });
    const [{ id }] = (await server.read('dlq')).events;

    app.endpoint.stop();
    await waitForReply('queues/bridged', { bridge: { error: expect.stringContaining('ECONNREFUSED') } });
    await server.post(`/v1/admin/dlq/${id}/replay`);
    await server.expectOtherQueueToWork();
    app.endpoint.refuses = () => true;
    await app.endpoint.start();
    const bridge = { error: expect.stringContaining('security token') };
    await waitForReply('queues/bridged', { bridge, held: { reason: 'bridge' } });

    app.isBroken = false;
    app.endpoint.refuses = () => false;
    await waitForReply('queues/bridged', { counts: { resolved: 1 }, bridge: { error: null } });
    expect((await server.read(`dlq/${id}`)).attempts).toBe(2);
    await waitFor(() => expect(server.alerts().join()).toMatch(/is down.*is working again/));
    expect(databaseBytes(server.folder) + server.output.stderr).not.toContain(credentials.secretAccessKey);
  });

  it('replays a message that has ten attributes, with their types', async () => {
    const app = await declareSqsApp();
    const { reprise } = await openFresh(sqlite);
    reprise.queue('mail', { sqs: { ...app.sqs, settle } });
    const MessageAttributes = {
      ...Object.fromEntries(numbers(7).map((number) => [`text${number}`, text(`é ${number}`)])),
      number: text('12345678901234567890.5', 'Number'),
      custom: text('a', 'String.name'),
      bytes: { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255) },
    };
    await app.publish([{ MessageBody: '{"a":1}', MessageAttributes }]);
    await waitForCounts(reprise, { pending: 1 });
    await app.stopConsumer();
    app.isBroken = false;
    app.startConsumer();
    const [{ id }] = (await reprise.dlq.search()).events;
    await reprise.dlq.replay(id, { payload: { a: 2 } });
    await waitForJob(reprise, id, { status: 'resolved' });
    expect(app.handled).toMatchObject([{ Body: '{"a":2}' }]);
    expect(app.handled[0].MessageAttributes).toEqual(MessageAttributes);
  });

  it('does not have a FIFO replay dropped as a duplicate of its id or its content', async () => {
    const app = await declareSqsApp('FIFO');
    const { reprise } = await openFresh(sqlite);
    reprise.queue('mail', { sqs: { ...app.sqs, settle } });
    await app.publish([{ MessageBody: '1', MessageGroupId: 'a', MessageDeduplicationId: 'first' }], 'dead');
    await waitForCounts(reprise, { pending: 1 });
    const [{ id }] = (await reprise.dlq.search()).events;
    await app.stopConsumer();
    // moto compares a deduplication id only with those of messages that are still in the queue.
    await app.publish([{ MessageBody: '1', MessageGroupId: 'a', MessageDeduplicationId: 'first' }]);
    await app.publish([{ MessageBody: '1', MessageGroupId: 'a' }]);
    await reprise.dlq.replay(id);
    await waitFor(async () => expect(await app.lengthOf('work')).toBe(3));
  });

  it('counts the attempts of a message that keeps dying, and sends it to replayTo', async () => {
    const app = await declareSqsApp();
    const { reprise } = await openFresh(sqlite);
    reprise.queue('mail', { sqs: { ...app.sqs, replayTo: app.work }, retry: { delays: [1, 1] } });
    await app.publish([{ MessageBody: '1' }], 'dead');
    await waitForCounts(reprise, { pending: 1, total: 1 });
    const [{ id }] = (await reprise.dlq.search()).events;
    await waitForJob(reprise, id, { history: historyOf('failed', 'failed', 'failed') });
    expect(app.failures).toBe(2);
  });
});

describe('The SQS bridge', () => {
  const deadLetters = 'http://127.0.0.1:9/123456789012/dead';

  it.each([
    [{ deadLetters }, { '@aws-sdk': null }, 'npm install @aws-sdk/client-sqs'],
    [{ deadLetters: 'arn:aws:sqs:eu-west-1:123456789012:dead' }, {}, 'sqs.deadLetters'],
    [{ deadLetters, replayTo: deadLetters }, {}, 'must not be the dead-letter queue'],
  ])('says at start-up what is wrong with %j and %j', async (sqs, packages, message) => {
    const folder = folderWithConfig(JSON.stringify({ queues: { mail: { sqs } } }));
    const { exited, output } = runServe(folder, AWS_ENV, [], repriseWith(packages));
    expect([await exited, output.stderr]).toEqual([1, expect.stringContaining(message)]);
  });

  it("reads the region from a queue's URL, and a source queue from its ARN", () => {
    const url = 'https://sqs.eu-west-1.amazonaws.com/123456789012/dead';
    expect(addressOf(url)).toEqual({ region: 'eu-west-1' });
    expect(addressOf('https://sqs-fips.us-gov-east-1.amazonaws.com/1/dead')).toEqual({
      region: 'us-gov-east-1',
      endpoint: 'https://sqs-fips.us-gov-east-1.amazonaws.com',
    });
    expect(urlOfArn('arn:aws:sqs:eu-west-1:123456789012:mail.fifo', url)).toBe(url.replace('dead', 'mail.fifo'));
    expect(urlOfArn(undefined, url)).toBeUndefined();
  });

  // moto drops the system attributes of a batch, and never names a source queue.
  it('keeps the trace header and the source queue of a message', () => {
    const Attributes = { AWSTraceHeader: 'Root=1-5759e988', DeadLetterQueueSourceArn: 'arn:aws:sqs:eu-west-1:1:mail' };
    const target = urlOfArn(Attributes.DeadLetterQueueSourceArn, deadLetters) as string;
    const letter = deadLetterOf({ MessageId: 'a', Body: '1', Attributes }, target);
    expect(letter.origin).toMatchObject({ queue: 'mail', properties: Attributes });
    expect(entryOf({ job: letter as unknown as Job, mark: 'b' }, target).MessageSystemAttributes).toEqual({
      AWSTraceHeader: text(Attributes.AWSTraceHeader),
    });
  });

  it('waits for every receive that the redrive policy allows', () => {
    const attributes = { VisibilityTimeout: '30', DelaySeconds: '5', RedrivePolicy: '{"maxReceiveCount":"4"}' };
    expect(targetStateOf(attributes, 60_000).settleMs).toBe(185_000);
  });
});
