import { rmSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { KEYED_QUEUES } from '../../chaos/keyed-queues.ts';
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
const TICKED = 'insert on reprise_runs';
const NOTIFIED = 'insert on reprise_notifications';
const RECORDED = 'insert on reprise_attempts';

/** Runs on a broken store with no faults, and gives each check's messages. */
async function violationsOf(store, triggers, keyedQueues?) {
  const sabotage = triggers.map((trigger, index) => TRIGGERS[store](`sabotage_${index}`, ...trigger)).join('');
  const ending = new AbortController();
  const size = { jobs: 1000, workers: 1, faults: 0, keyedQueues };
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

  it('catches events, ticks and notifications that make too many jobs or too few', async () => {
    const copyOf = (id) => `
      insert into reprise_jobs (id, queue, created_at, payload)
        select id + 800000000, queue, created_at, payload from reprise_jobs where id = ${id}`;
    const failureOf = (schedule) => `new.event = 'run_failed' and new.title like '%${schedule}%'`;
    // Jobs that do not say that they are runs take no turns, and their failures are told to nobody.
    const strays = [900000001, 900000002, 900000003].map(
      (id) => `
        insert into reprise_jobs (id, queue, created_at, payload) values (${id}, 'scheduled', 0, '{"schedule":"file-1"}');
        insert into reprise_live (id, queue, lane, priority, due_at, size) values (${id}, 'scheduled', 1, 1, 0, 1);`,
    );
    const found = await violationsOf(store, [
      [
        QUEUED,
        `new.queue = 'guarded'`,
        `delete from reprise_jobs where id = new.id and payload like '%"call-%';
        delete from reprise_live where id = new.id and not exists (select 1 from reprise_jobs where id = new.id)`,
      ],
      [ADDED, `new.queue = 'small' and new.id < 800000000`, copyOf('new.id')],
      [
        'insert on reprise_entries',
        `new.queue = 'pipeline:shop'`,
        `update reprise_entries set status = 'discarded' where id = new.id`,
      ],
      [
        TICKED,
        `new.schedule = 'file-1' and new.number = 1`,
        `${strays.join('')}
         insert into reprise_runs (schedule, number, job_id, started_by, due_at, skipped)
           values ('file-1', 901, 900000001, 'tick', 1000, 0), ('file-1', 902, 900000002, 'tick', 1000, 0)`,
      ],
      [NOTIFIED, failureOf('file-2'), copyOf('new.job_id')],
      [NOTIFIED, failureOf('api-1'), 'delete from reprise_live where id = new.job_id'],
    ]);
    expect(found('pipelines')).toMatch(/was acknowledged, and its event \d+ has no job in guarded/);
    expect(found('pipelines')).toMatch(/Job 8\d{8} is a second job for the event of job \d+/);
    expect(found('pipelines')).toMatch(/is of a bad event, and is no dead letter/);
    expect(found('schedules')).toMatch('file-1: The tick at 1000 made the jobs 900000001 and 900000002');
    expect(found('schedules')).toMatch('file-1: Job 900000003 comes from no tick and no request');
    expect(found('schedules')).toMatch('file-1: Two runs overlapped with no fault');
    expect(found('schedules')).not.toMatch(/file-2|api-/);
    expect(found('notifications')).toMatch(/Run 9\d{8} failed, and has 0 notifications/);
    expect(found('notifications')).toMatch(/Run \d+ failed, and has 2 notifications/);
    expect(found('notifications')).toMatch(/The failure of run \d+ never reached the channel/);
  });

  it('catches a step that runs again after it was stored', async () => {
    const found = await violationsOf(store, [
      [
        RECORDED,
        `new.outcome = 'failed' and new.job_id % 2 = 0`,
        `delete from reprise_steps where job_id = new.job_id and name = 'charge'`,
      ],
    ]);
    expect(found('steps')).toMatch(/Job \d*[02468] ran the step charge again, though attempt 1 had stored it/);
    expect(found('steps')).not.toMatch(/Job \d*[13579] |ran the step (invoice|mail)/);
  });

  it('catches broken order, exceeded limits and jobs that are left waiting', async () => {
    const groups = { by: 'tenant' };
    const found = await violationsOf(
      store,
      // No claim reads this lane.
      [
        [
          QUEUED,
          `new.queue = 'grouped' and ${share('new.id', 7)}`,
          'update reprise_live set lane = 41 where id = new.id',
        ],
      ],
      {
        ...KEYED_QUEUES,
        ordered: { order: { by: 'key', onDeadLetter: 'skip' } },
        'ordered-skipping': {},
        grouped: { groups },
      },
    );
    expect(found('order')).toMatch(/^ordered: Job \d+ passed the dead letter/m);
    expect(found('order')).toMatch(/^ordered-skipping: Job \d+ passed the unfinished job/m);
    expect(found('order')).toMatch(/^ordered-skipping: key-\d+ had more than 1 at once/m);
    expect(found('limits')).toMatch(/^ordered-skipping: the queue had more than 3 at once/m);
    expect(found('limits')).toMatch(/^grouped: the group large had more than 2 at once/m);
    expect(found('stuck')).toMatch(new RegExp(`${aJobOf(7)} is unfinished`));
    expect(found('order')).not.toMatch(/^grouped-ordered/m);
  });

  it('catches rollups that are off by one, and blames nothing else', async () => {
    const found = await violationsOf(store, [
      [
        ADDED,
        `new.payload like '{"add":0,"item":0,%'`,
        `insert into reprise_tallies (id, queue, status, change) values (-1, 'plain', 'pending', 1);
         insert into reprise_activity (id, lines)
           values (-1, '[{"kind":"queue","queue":"plain","name":"","minute":0,"figures":{"failed":1}}]')`,
      ],
    ]);
    expect(found('counts').split('\n').sort()).toEqual([
      'The count of plain attempts failed is off by 1',
      'The count of plain pending is off by 1',
    ]);
    for (const name of [
      'jobs',
      'leases',
      'pipelines',
      'schedules',
      'notifications',
      'steps',
      'order',
      'stuck',
      'surprises',
    ])
      expect(found(name)).toBe('');
  });
});
