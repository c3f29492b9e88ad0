import assert from 'node:assert/strict';
import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createFolder, serve } from '../features/program.ts';
import { QUEUE } from '../systems/connection.ts';
import type { Trial } from '../workloads/trial.ts';
import type { Figures, Finding } from './catalog.ts';

const CONNECTIONS = 64;
const SECONDS = 5;
const SHARE = '% of a bare server';

/** Single adds over HTTP under `wrk`, beside a bare `node:http` server that only parses each body. */
export async function measureHttpAdd({ database, events, smoke, connect }: Trial): Promise<Figures> {
  await using folder = await createFolder();
  await using server = await serve({ database, queues: { [QUEUE]: {} } });
  const script = join(folder.path, 'add.lua');
  await writeFile(script, `wrk.method = "POST"\nwrk.body = [==[${JSON.stringify(events[0])}]==]\n`);
  const flags = ['-t1', `-c${CONNECTIONS}`, `-d${smoke ? 1 : SECONDS}s`, '-s', script];
  const headers = ['-H', 'content-type: application/json', '-H', `authorization: ${server.headers.authorization}`];
  const loadOn = (url: string) => runWrk([...flags, ...headers, `${url}/v1/queues/${QUEUE}/jobs`]);

  const bareServer = fork(new URL('../servers/bare-server.ts', import.meta.url), { execArgv: [] });
  const bare = await loadOn((await once(bareServer, 'message'))[0]).finally(() => bareServer.disconnect());
  const own = await loadOn(server.url);

  // The requests that were in flight when wrk stopped may be stored too.
  await using connection = await connect();
  const { unfinished } = await connection.counts();
  assert.ok(unfinished >= own.requests && unfinished <= own.requests + CONNECTIONS, `${unfinished} jobs are stored.`);
  return { 'adds/s': own.rate, 'bare server, requests/s': bare.rate, [SHARE]: (100 * own.rate) / bare.rate };
}

export function judgeHttpAdd(figures: Figures): Finding[] {
  return [{ target: 'half of a bare server', met: (figures[SHARE] ?? 0) >= 50 }];
}

async function runWrk(args: string[]): Promise<{ requests: number; rate: number }> {
  const { stdout } = await promisify(execFile)('wrk', args);
  assert.doesNotMatch(stdout, /Non-2xx|Socket errors/);
  return {
    requests: Number(/(\d+) requests in/.exec(stdout)?.[1]),
    rate: Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)?.[1]),
  };
}
