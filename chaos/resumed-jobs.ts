import { jobNumber } from './ledgers.ts';
import { actOn, search } from './operators.ts';
import { Random } from './random.ts';
import { pause, type Run } from './run.ts';
import type { ServeProcess } from './serve-process.ts';
import { RESUMED_QUEUE, STEP_FATES, STEP_NAMES, type StepPayload } from './steps.ts';

const JOBS_PER_ADD = 20;

/** Adds jobs to the queue that resumes, and replays its dead letters, while `goOn` holds. */
export async function addResumedJobs(run: Run, servers: readonly ServeProcess[], goOn: () => boolean): Promise<void> {
  const random = new Random(run.seed, 'resumed jobs');
  do {
    const server = random.pick(servers);
    const payloads = Array.from({ length: JOBS_PER_ADD }, () =>
      JSON.stringify({ troubled: random.pick(STEP_NAMES), fate: random.pick(STEP_FATES) } satisfies StepPayload),
    );
    const { body } = await server.call<{ ids?: string[] }>(`/v1/queues/${RESUMED_QUEUE}/jobs`, payloads.join('\n'), {
      'content-type': 'application/x-ndjson',
    });
    for (const id of body?.ids ?? []) run.ledgers.resumedJobs.append(jobNumber(id));
    await pause(run, random.between(50, 250));
    await actOn(run, server, 'replay', await search(server, RESUMED_QUEUE, 'pending', JOBS_PER_ADD));
  } while (goOn());
}
