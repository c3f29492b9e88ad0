import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createReprise } from 'reprise-queue';
import type { Run } from '../run.ts';
import type { ServeProcess } from '../serve-process.ts';
import { startProcesses } from '../start-processes.ts';
import { type RunOptions, withRun } from '../with-run.ts';
import { LEASE_MS } from '../workload.ts';
import { DRILLS } from './catalog.ts';
import { type Answer, awaitCounts, type Drill, type Scene } from './drill.ts';

/** The run fails if a drill takes longer than this to cause its incident. */
const CAUSE_MS = 60_000;

export interface DrillResult {
  readonly drill: Drill;
  readonly tookMs: number;
  readonly problems: readonly string[];
}

/** Puts one real worker through each drill in turn, on a database of their own, and times its recovery. */
export function runDrills(options: RunOptions): Promise<DrillResult[]> {
  return withRun(options, async (run, store) => {
    const { url, answerWith } = await startReceiver(run);
    const reprise = await createReprise({ database: await store.addressFor('library') });
    run.defer(() => reprise.close());
    const queues = Object.fromEntries(DRILLS.map((drill) => [drill.queue, { webhook: { url }, ...drill.options }]));
    const { processes } = await startProcesses(run, store, { lease: `${LEASE_MS}ms`, logLevel: 'error', queues }, 0, 1);

    const results: DrillResult[] = [];
    for (const drill of DRILLS) {
      const scene: Scene = { run, reprise, queue: drill.queue, worker: processes[0] as ServeProcess, answerWith };
      const stall = setTimeout(() => run.fail(new Error(`The drill "${drill.queue}" stood still`)), CAUSE_MS);
      await drill.cause(scene).finally(() => clearTimeout(stall));
      const startedAt = Date.now();
      const counts = await awaitCounts(scene, drill.recovered, drill.boundMs);
      const problems = counts
        ? [`Expected ${JSON.stringify(drill.recovered)}, and found ${JSON.stringify(counts)}`]
        : [];
      results.push({ drill, tookMs: Date.now() - startedAt, problems });
    }
    return results;
  });
}

async function startReceiver(run: Run): Promise<{ url: string; answerWith: Scene['answerWith'] }> {
  let answer: Answer = () => 200;
  const server = createServer((request, response) => {
    json(request).then(
      async (payload) => response.writeHead(await answer(payload)).end(),
      // The worker was killed while it was sending the body.
      () => response.destroy(),
    );
  }).listen(0, '127.0.0.1');
  run.defer(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    answerWith(next) {
      answer = next;
    },
  };
}
