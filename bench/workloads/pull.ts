import assert from 'node:assert/strict';
import { Pool } from 'undici';
import { serve } from '../features/program.ts';
import { QUEUE } from '../systems/connection.ts';
import { checkCounts, load, perSecond, type Trial } from './trial.ts';

const WORKERS = 40;
const JOBS_PER_CLAIM = 100;

/** Jobs a second that pull workers claim and settle over HTTP, from `reprise serve` in another process. */
export async function measurePull(trial: Trial): Promise<number> {
  await load(trial);
  await using server = await serve({ database: trial.database, queues: { [QUEUE]: { pull: true } } });
  const pool = new Pool(server.url, { connections: WORKERS });
  const headers = { ...server.headers, 'content-type': 'application/json' };
  const call = async <Reply>(verb: string, body: object): Promise<Reply> => {
    const path = `/v1/queues/${QUEUE}/${verb}`;
    const reply = await pool.request({ method: 'POST', path, headers, body: JSON.stringify(body) });
    assert.equal(reply.statusCode, 200);
    return (await reply.body.json()) as Reply;
  };

  let settled = 0;
  let endedAt = 0;
  const work = async (): Promise<void> => {
    for (;;) {
      const { jobs } = await call<{ jobs: { receipt: string }[] }>('claim', { max: JOBS_PER_CLAIM });
      if (jobs.length === 0) return;
      const outcomes = jobs.map(({ receipt }) => ({ receipt }));
      const { results } = await call<{ results: { ok: boolean }[] }>('settle', { outcomes });
      settled += results.filter(({ ok }) => ok).length;
      endedAt = performance.now();
    }
  };
  // The client's own start is not the server's work.
  await (await pool.request({ method: 'GET', path: '/healthz' })).body.dump();
  const startedAt = performance.now();
  await Promise.all(Array.from({ length: WORKERS }, work));
  await pool.close();

  assert.equal(settled, trial.events.length);
  await checkCounts(trial, { succeeded: settled });
  return perSecond(settled, endedAt - startedAt);
}
