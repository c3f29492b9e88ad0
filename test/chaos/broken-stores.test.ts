import { rmSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { runChaos } from '../../chaos/run-chaos.ts';
import { superuserUrl } from '../support/postgres.ts';

/** A trigger that makes the store misbehave, in each store's own words. */
const TRIGGERS = {
  sqlite: (name, event, when, body) => `create trigger ${name} after ${event} when ${when} begin ${body}; end;`,
  postgres: (name, event, when, body) => `
    create function ${name}() returns trigger language plpgsql set search_path = reprise
      as $$ begin ${body}; return null; end $$;
    create trigger ${name} after ${event} for each row when (${when}) execute function ${name}();`,
};

const ADDED = 'insert on reprise_jobs';
const QUEUED = 'insert on reprise_live';
const CLAIMED = 'update of token on reprise_live';
const RECORDED = 'insert on reprise_attempts';

/** Runs on a broken store with no faults, and gives each check's messages. */
async function violationsOf(store, triggers) {
  const sabotage = triggers.map((trigger, index) => TRIGGERS[store](`sabotage_${index}`, ...trigger)).join('');
  const ending = new AbortController();
  const size = { jobs: 1000, workers: 1, faults: 0 };
  const running = runChaos({ store, sabotage, ...size, seed: 1, mount: false, signal: ending.signal });
  // A test that times out must still wait for its processes to be ended.
  onTestFinished(async () => {
    ending.abort();
    await Promise.allSettled([running]);
  });
  const report = await running;
  if (report.keptIn) rmSync(report.keptIn, { recursive: true });
  expect(report.timings).not.toBeNull();
  return (name) => report.violations.flatMap(({ check, message }) => (check === name ? [message] : [])).join('\n');
}

/** Each break takes a different twentieth of the jobs, so that one run shows them all. */
const share = (column, number) => `${column} % 20 = ${number}`;
const aJobOf = (number) => `Job \\d*${number < 10 ? '[02468]' : '[13579]'}${number % 10}\\b`;

// The run makes a cluster of its own, which a server named by TEST_DATABASE_URL cannot stand in for.
const stores = superuserUrl ? ['sqlite', 'postgres'] : ['sqlite'];

describe.each(stores)('the checker, on a broken %s store', (store) => {
  it('catches jobs that are lost, altered, never run, wrongly ended, or delivered again with no fault', async () => {
    const found = await violationsOf(store, [
      [
        QUEUED,
        share('new.id', 1),
        'delete from reprise_live where id = new.id; delete from reprise_jobs where id = new.id',
      ],
      [
        ADDED,
        share('new.id', 2),
        `update reprise_jobs set payload = replace(payload, '1.10', '1.1') where id = new.id`,
      ],
      [QUEUED, share('new.id', 3), 'delete from reprise_live where id = new.id'],
      [
        RECORDED,
        `new.outcome = 'succeeded' and ${share('new.job_id', 4)}`,
        `update reprise_attempts set outcome = 'failed' where job_id = new.job_id`,
      ],
      [
        RECORDED,
        `new.outcome = 'succeeded' and new.number = 1 and ${share('new.job_id', 6)}`,
        `update reprise_attempts set outcome = 'lease_lost' where job_id = new.job_id;
         insert into reprise_live (id, queue, lane, priority, due_at, size, attempts)
           select id, queue, 1, 1, 0, 1, 1 from reprise_jobs j
           where id = new.job_id and not exists (select 1 from reprise_entries e where e.id = j.id)`,
      ],
    ]);
    expect(found('jobs')).toMatch(new RegExp(`${aJobOf(1)} of add \\d+ was acknowledged and is lost`));
    expect(found('jobs')).toMatch(new RegExp(`${aJobOf(2)} is stored with other bytes`));
    expect(found('jobs')).toMatch(new RegExp(`${aJobOf(3)} has 0 final statuses`));
    expect(found('jobs')).toMatch(new RegExp(`${aJobOf(4)} failed on an answer of 200`));
    expect(found('duplicates')).toMatch(new RegExp(`${aJobOf(6)} was delivered again with no fault.*lease_lost`));
  });

  it('catches a job that is claimed again under a live lease', async () => {
    // The first claim gets the job, and the next claim of any job frees it while that lease is live.
    const found = await violationsOf(store, [
      [
        CLAIMED,
        'old.token = 0 and new.token <> 0',
        `update reprise_live set token = 0, actor = 'freed'
         where token <> 0 and token <> new.token and actor is null and ${share('id', 5)}`,
      ],
    ]);
    expect(found('leases')).toMatch(new RegExp(`${aJobOf(5)} was taken from a lease that had \\d+ ms left`));
    expect(found('leases')).toMatch(new RegExp(`${aJobOf(5)} had attempt 1 delivered twice`));
  });

  it('catches rollups that are off by one, and blames nothing else', async () => {
    const found = await violationsOf(store, [
      [
        ADDED,
        'new.id = 1',
        `insert into reprise_tallies (id, queue, status, change) values (-1, 'plain', 'pending', 1);
         insert into reprise_activity (id, lines)
           values (-1, '[{"kind":"queue","queue":"plain","name":"","minute":0,"figures":{"failed":1}}]')`,
      ],
    ]);
    expect(found('counts').split('\n').sort()).toEqual([
      'The count of plain attempts failed is off by 1',
      'The count of plain pending is off by 1',
    ]);
    expect(found('jobs') + found('leases') + found('surprises')).toBe('');
  });
});
