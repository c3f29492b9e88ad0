import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Reprise } from 'reprise-queue';
import { createHandler, toNodeListener } from 'reprise-queue/http';
import { Counter } from '../counter.ts';
import { formatFigure } from '../format-table.ts';
import { generateEvent } from '../generate-events.ts';
import type { Row } from '../surveys/rows.ts';
import { QUEUE } from '../systems/connection.ts';
import { open } from './open.ts';

const INTERVAL_MS = 5;
/**
 * A timer can be this late even in an idle process. Any further delay means that the thread was blocked, and is added
 * to the job's latency.
 */
const TIMER_SLACK_MS = 2;

/** Adds live jobs for as long as `action` takes. Gives each one's milliseconds from add to handler, in rising order. */
type Sampler = (action: () => Promise<unknown>) => Promise<number[]>;

/** The latency of live jobs, on the queue and in the process that also serve the panel and a bulk replay. */
export async function disturbLiveWork(database: string, windowMs: number): Promise<Row[]> {
  await using reprise = await open(database);
  const { dlq } = reprise;
  const during = startLiveWork(reprise);
  const p99 = (latencies: number[]): number => latencies[Math.floor(latencies.length * 0.99)] ?? Number.NaN;
  await during(() => sleep(windowMs / 4));
  const baseline = p99(await during(() => sleep(windowMs)));

  const rows: Row[] = [];
  const addRow = (when: string, latencies: number[]): void => {
    rows.push({ measure: `live p99, ${when}`, unit: 'ms', baseline, figure: p99(latencies), target: { mostRatio: 2 } });
  };
  {
    await using _tabs = await openTabs(reprise);
    addRow('with the panel in three tabs', await during(() => sleep(windowMs)));
  }

  const filter = { queue: QUEUE };
  const { matched, maxPerRequest } = await dlq.replayMatching({ filter, dryRun: true });
  const replay = `a replay of ${formatFigure(Math.min(matched, maxPerRequest))}`;
  let id = '';
  const start = async (rate?: number): Promise<void> => {
    const { total: confirmCount } = await dlq.search(filter);
    id = (await dlq.replayMatching({ filter, confirmCount, rate })).replayId ?? assert.fail('Nothing matched');
  };
  const addStall = (call: string, latencies: number[]): void => {
    rows.push({ measure: `longest stall, ${call}`, unit: 'ms', figure: Math.max(...latencies), target: { most: 100 } });
  };
  addStall(`starting ${replay}`, await during(start));
  addRow(`during ${replay} at the default rate`, await during(() => sleep(windowMs)));
  assert((await dlq.getReplay(id)).resolved > 0);
  if ((await dlq.getReplay(id)).status === 'running')
    addStall('cancelling it', await during(() => dlq.cancelReplay(id)));

  await start(100_000);
  const untilEnded = async (): Promise<void> => {
    while ((await dlq.getReplay(id)).status === 'running') await sleep(250);
  };
  addRow(`during ${replay} at the highest rate`, await during(untilEnded));
  return rows;
}

function startLiveWork(reprise: Reprise): Sampler {
  const queue = reprise.queue<{ sentAt?: number }>(QUEUE);
  const event = generateEvent(0);
  let latencies: number[] = [];
  let starts = new Counter();
  queue.work(({ payload: { sentAt } }) => {
    if (sentAt === undefined) return;
    latencies.push(performance.now() - sentAt);
    starts.add();
  });

  return async (action) => {
    latencies = [];
    starts = new Counter();
    let endedAt = Number.POSITIVE_INFINITY;
    const adds: Promise<unknown>[] = [];
    const addSteadily = async (): Promise<void> => {
      for (let dueAt = performance.now(); dueAt <= endedAt; dueAt += INTERVAL_MS) {
        if (dueAt > performance.now()) await sleep(dueAt - performance.now());
        adds.push(queue.add({ ...event, sentAt: Math.min(performance.now(), dueAt + TIMER_SLACK_MS) }));
      }
    };
    await Promise.all([addSteadily(), action().finally(() => (endedAt = performance.now()))]);
    await Promise.all(adds);
    await starts.reached(adds.length);
    return latencies.sort((a, b) => a - b);
  };
}

async function openTabs(reprise: Reprise): Promise<AsyncDisposable> {
  const handler = createHandler(reprise, { authorize: () => ({ name: 'bench', role: 'operator' }) });
  const server = createServer(toNodeListener(handler));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const tabs = fork(new URL('./tabs.ts', import.meta.url), [url], { execArgv: [] });
  const exited = once(tabs, 'exit');
  await Promise.race([once(tabs, 'message'), exited]);
  return {
    async [Symbol.asyncDispose]() {
      assert(tabs.kill(), 'The tabs stopped polling');
      await exited;
      await server[Symbol.asyncDispose]();
    },
  };
}
