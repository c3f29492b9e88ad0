import { describe, expect, it } from 'vitest';
import { cliIn } from '../cli/run-cli.ts';
import { numbers } from '../support/live-reprise.ts';
import { declareApp, rabbitMqPort } from '../support/rabbitmq.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

const SIZE = Number(process.env.TEST_INCIDENT_SIZE ?? 300);
const PATIENCE_MS = 30_000 + 2 * SIZE;
const CANARY = 10;

function bodyOf(number: number) {
  if (number % 10 === 0) return Buffer.concat([Buffer.from([0, 255, 254]), Buffer.from(String(number))]);
  return Buffer.from(
    number % 10 === 1 ? `<order>${number} é</order>\r\n` : `{ "order": ${number}, "big": 9007199254740993 }`,
  );
}

describe.skipIf(!rabbitMqPort).each(['classic', 'quorum'] as const)('RabbitMQ with %s queues', (type) => {
  describeEachAddressableStore('An incident', (store) => {
    it('comes in, is grouped, halts a canary, and reaches the fixed consumer byte for byte', {
      timeout: 3 * PATIENCE_MS,
    }, async () => {
      const app = await declareApp(type);
      const bodies = numbers(SIZE).map(bodyOf);
      for (const [number, body] of bodies.entries()) {
        const headers = number % 3 === 0 ? { 'x-exception-message': `No rate for order ${number}` } : {};
        app.publish(body, { messageId: String(number), headers });
        if (number % 1000 === 0) await app.channel.waitForConfirms();
      }
      await waitFor(async () => expect(await app.lengthOf(app.deadLetters)).toBe(SIZE), PATIENCE_MS);

      const folder = folderWithConfig(`
queues:
  billing:
    rabbitmq: { url: "\${AMQP_URL}", deadLetters: ${app.deadLetters}, settle: 1s }
`);
      const { database } = await store.create();
      const server = await startServe(folder, { AMQP_URL: app.rabbitmq.url, REPRISE_DATABASE: database });
      const cli = cliIn({ REPRISE_URL: server.url, REPRISE_TOKEN: server.token as string });
      const waitForReply = (path: string, expected: object) =>
        waitFor(async () => expect((await server.get(`/v1/admin/${path}`)).json).toMatchObject(expected), PATIENCE_MS);
      const replay = async (status: string) => {
        const { replay_id } = await cli.json(`dlq replay --queue billing --canary ${CANARY} --rate 100000 --yes`);
        await waitForReply(`replays/${replay_id}`, { status, left: 0 });
      };

      await waitForReply('dlq/stats', { pending: SIZE });
      expect((await cli.json('dlq causes')).items).toMatchObject([
        {
          pattern: `Rejected by a consumer of ${app.work}`,
          error_detail: 'rejected',
          count: Math.floor((2 * SIZE) / 3),
        },
        { pattern: expect.stringMatching(/^No rate for order /), count: Math.ceil(SIZE / 3) },
      ]);

      await replay('halted');
      await waitForReply('dlq/stats', { pending: SIZE, total: SIZE });
      expect(app.rejected).toBe(SIZE + CANARY);

      app.isBroken = false;
      await replay('finished');
      await waitForReply('dlq/stats', { resolved: SIZE, total: SIZE });
      expect(app.handled.length).toBe(SIZE);
      const exact = app.handled.filter(({ content, properties }) =>
        content.equals(bodies[Number(properties.messageId)]),
      );
      expect(new Set(exact.map(({ properties }) => properties.messageId)).size).toBe(SIZE);
      expect([await app.lengthOf(app.other), await app.lengthOf(app.deadLetters)]).toEqual([SIZE, 0]);
    });
  });
});
