import assert from 'node:assert/strict';
import { Pool } from 'undici';
import { callTogether } from '../call-together.ts';
import { generateEvents } from '../generate-events.ts';
import { open } from '../probes/open.ts';
import { QUEUE } from '../systems/connection.ts';
import { type Timings, time } from '../time.ts';
import { serve } from './program.ts';

const DESTINATIONS = ['warehouse', 'ads', 'crm'];
const WRITE_KEY = 'bench-write-key';
const WARM_UP = 2000;

/** Adds jobs and events through `reprise serve`. No worker runs them. */
export async function timeHttp(database: string, jobs: number): Promise<Timings> {
  await using server = await serve({
    database,
    queues: Object.fromEntries([QUEUE, ...DESTINATIONS].map((name) => [name, {}])),
    pipelines: { shop: { writeKey: WRITE_KEY, destinations: DESTINATIONS } },
  });
  const pool = new Pool(server.url);
  const post = async (path: string, body: string, headers: object): Promise<void> => {
    const reply = await pool.request({
      method: 'POST',
      path,
      body,
      headers: { 'content-type': 'application/json', ...headers },
    });
    const text = await reply.body.text();
    assert(reply.statusCode < 300, text);
  };
  const all = generateEvents(2 * jobs).map((event) => JSON.stringify(event));
  const [lines, others] = [all.slice(0, jobs), all.slice(jobs)];
  const batches = Object.values(Object.groupBy(others, (_, index) => Math.floor(index / 100)));
  const path = `/v1/queues/${QUEUE}/jobs`;
  const ndjson = { ...server.headers, 'content-type': 'application/x-ndjson' };
  const sender = { authorization: `Basic ${btoa(`${WRITE_KEY}:`)}` };
  // The server is a new process at each size.
  await callTogether(new Array<string>(WARM_UP).fill('{}'), (line) => post(path, line, server.headers));

  const timings = {
    'HTTP add, one a request': await time(() => callTogether(lines, (line) => post(path, line, server.headers))),
    'HTTP add, as one NDJSON request': await time(() => post(path, lines.join('\n'), ndjson)),
    'events to 3 destinations, one a request': await time(() =>
      callTogether(lines, (line) => post('/v1/track', line, sender)),
    ),
    'events to 3 destinations, 100 a request': await time(() =>
      callTogether(batches, (batch) => post('/v1/batch', `{"batch":[${batch}]}`, sender)),
    ),
  };
  await pool.close();
  await using reprise = await open(database);
  assert.equal((await reprise.dlq.stats()).queued, WARM_UP + 2 * jobs * (1 + DESTINATIONS.length));
  return timings;
}
