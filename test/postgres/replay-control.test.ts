import type { ServerResponse } from 'node:http';
import { describe, expect, it } from 'vitest';
import type { Reprise } from '../../src/index.ts';
import { numbers, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { freshSchema, postgresUrl } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, runServe } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';

const WORKERS = 3;
const ENTRIES = 150;

/** Dead letters, two operators, and worker processes that each send one job at a time to a path of their own. */
async function startIncident() {
  const { url: database } = freshSchema();
  const operators = [await openReprise(database), await openReprise(database)];
  const receiver = await startReceiver();
  const workers = numbers(WORKERS).map((n) => {
    const orders = { webhook: { url: `${receiver.url}/${n}` }, concurrency: 1, timeout: '1h', lease: '1h' };
    return runServe(folderWithConfig(JSON.stringify({ database, queues: { orders } })), {}, ['--no-http']);
  });
  for (const { output } of workers) await waitFor(() => expect(output.stdout, output.stderr).toContain('with no HTTP'));
  const orders = operators[0].queue('orders');
  const entries = await Promise.all(
    numbers(ENTRIES).map((n) => orders.addFailed(n, { message: 'No', permanent: true })),
  );
  const delivered = () => receiver.requests.map(({ body }) => Number(String(body))).filter((n) => n >= 0);

  return {
    operators,
    entries,
    delivered,
    expectEachOnce: () => expect(delivered().sort((a, b) => a - b)).toEqual(numbers(ENTRIES)),
    /** Runs `start`, and waits until every worker is in a delivery, which ends when the returned function is called. */
    async occupyWorkers(start: () => Promise<unknown>) {
      const waiting = new Map<string, ServerResponse>();
      receiver.answer = (response, { path }) => waiting.set(path, response);
      await start();
      await waitFor(() => expect(waiting.size).toBe(WORKERS));
      return () => {
        receiver.answer = (response) => response.end();
        for (const response of waiting.values()) response.end();
      };
    },
  };
}

async function replayAll({ dlq }: Reprise, confirmCount = ENTRIES) {
  return (await dlq.replayMatching({ confirmCount, rate: 1000 })).replayId as string;
}

describe.skipIf(!postgresUrl)('On PostgreSQL with several worker processes', () => {
  /** An incident whose replay was stopped by another operator while every worker was in a delivery. */
  async function stoppedMidway(stop: 'pauseReplay' | 'cancelReplay') {
    const incident = await startIncident();
    const [first, second] = incident.operators;
    let id = '';
    const release = await incident.occupyWorkers(async () => {
      id = await replayAll(first);
    });
    await second.dlq[stop](id);
    release();
    await waitForCounts(first, { resolved: WORKERS, running: 0 });
    // Every worker then claims again, and finds only these other jobs.
    (await incident.occupyWorkers(() => first.queue('orders').addMany(Array(WORKERS).fill(-1))))();
    await waitForCounts(first, { succeeded: WORKERS, running: 0 });
    expect(incident.delivered()).toHaveLength(WORKERS);
    return { ...incident, id, reprise: first };
  }

  it('a paused replay sends nothing more, and sends each of the rest once when it is resumed', async () => {
    const { reprise, id, expectEachOnce } = await stoppedMidway('pauseReplay');
    expect(await reprise.dlq.getReplay(id)).toMatchObject({ status: 'paused', sent: WORKERS, left: ENTRIES - WORKERS });
    await reprise.dlq.resumeReplay(id);
    await waitForCounts(reprise, { resolved: ENTRIES });
    expectEachOnce();
  });

  it('a cancelled replay returns all that was not sent, and a new replay sends each of those once', async () => {
    const { reprise, id, expectEachOnce } = await stoppedMidway('cancelReplay');
    const returned = ENTRIES - WORKERS;
    expect(await reprise.dlq.getReplay(id)).toMatchObject({ status: 'cancelled', resolved: WORKERS, returned });
    await replayAll(reprise, returned);
    await waitForCounts(reprise, { resolved: ENTRIES });
    expectEachOnce();
  });

  it('an entry that two operators replay at the same time, singly or in bulk, is sent once', async () => {
    const { operators, entries, expectEachOnce } = await startIncident();
    const winners = async (replay: (operator: Reprise) => Promise<unknown>) =>
      (await Promise.allSettled(operators.map(replay))).filter(({ status }) => status === 'fulfilled').length;
    const singles = entries.slice(0, 10);
    for (const { id } of singles) expect(await winners(({ dlq }) => dlq.replay(id))).toBe(1);
    expect(await winners((operator) => replayAll(operator, ENTRIES - singles.length))).toBe(1);
    await waitForCounts(operators[0], { resolved: ENTRIES });
    expectEachOnce();
  });
});
