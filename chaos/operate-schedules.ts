import { jobNumber } from './ledgers.ts';
import { actOn, search } from './operators.ts';
import { AFTER_ERROR_MS } from './producers.ts';
import { Random } from './random.ts';
import { pause, type Run } from './run.ts';
import { RUN_QUEUE, SCHEDULE_NAMES, SCHEDULES, scheduleOptionsOf } from './schedules.ts';
import type { ServeProcess } from './serve-process.ts';

const PATH = '/v1/admin/schedules';
const VERBS = ['pause', 'resume', 'resume', 'resume', 'run', 'run', 'replay', 'replay'] as const;

/**
 * Creates the API's schedules. While `goOn` holds, it pauses, resumes and runs every schedule, and replays failed
 * runs. Then it pauses them all, so that the work can come to an end.
 */
export async function operateSchedules(run: Run, servers: readonly ServeProcess[], goOn: () => boolean): Promise<void> {
  const random = new Random(run.seed, 'schedules');

  async function insist(path: string, body: string, statuses: readonly number[]): Promise<void> {
    while (!statuses.includes((await random.pick(servers).call(path, body)).status)) await pause(run, AFTER_ERROR_MS);
  }

  async function control(server: ServeProcess, schedule: string, verb: string): Promise<void> {
    const { status, body } = await server.call<{ job_id?: string }>(`${PATH}/${schedule}/${verb}`, '');
    if (verb !== 'run' || status === 409) return;
    run.ledgers.runRequests.append({ schedule, id: body?.job_id ? jobNumber(body.job_id) : undefined });
  }

  async function replay(server: ServeProcess): Promise<void> {
    // Replays of one schedule run one at a time. Add no more while one is unfinished, or the run would take a long time
    // to end.
    if ((await search(server, RUN_QUEUE, 'replaying', 1)).length > 0) return;
    const failed = random.shuffle(await search(server, RUN_QUEUE, 'pending', 10));
    await actOn(run, server, 'replay', failed.slice(0, random.between(1, 2)));
  }

  for (const name of SCHEDULES.api) {
    // 409 means that an earlier try created the schedule.
    await insist(PATH, JSON.stringify({ name, ...scheduleOptionsOf(name), suspend_after: 2 }), [201, 409]);
  }
  while (goOn()) {
    const [server, verb] = [random.pick(servers), random.pick(VERBS)];
    await (verb === 'replay' ? replay(server) : control(server, random.pick(SCHEDULE_NAMES), verb));
    await pause(run, random.between(50, 250));
  }
  for (const name of SCHEDULE_NAMES) await insist(`${PATH}/${name}/pause`, '', [200]);
}
