import { jobNumber } from './ledgers.ts';
import { type Intent, PULLED_QUEUE, type PulledPayload } from './pull.ts';
import { Random } from './random.ts';
import { noteSurprise, pause, type Run } from './run.ts';
import type { ServeProcess } from './serve-process.ts';

const JOBS_PER_ADD = 20;
const KEYS_PER_ADD = 5;
const WORKERS = 3;
const ROUTE = `/v1/queues/${PULLED_QUEUE}`;

interface Claimed {
  readonly id: string;
  readonly receipt: string;
  readonly attempt: number;
  readonly payload: PulledPayload;
}

interface Results {
  readonly results?: { readonly ok: boolean; readonly error?: { readonly code: string } }[];
}

/** Adds ordered jobs to the pull queue while `goOn` holds. Each add has order keys of its own. */
export async function addPulledJobs(run: Run, servers: readonly ServeProcess[], goOn: () => boolean): Promise<void> {
  const random = new Random(run.seed, 'pulled jobs');
  let add = 0;
  do {
    add++;
    const payloads = Array.from({ length: JOBS_PER_ADD }, (_, place) => {
      // Only a key's first job is abandoned, so that no key waits for more than one lease.
      const fates: Intent[] = place < KEYS_PER_ADD ? ['succeed', 'fail', 'abandon'] : ['succeed', 'succeed', 'fail'];
      const key = `${add}-${place % KEYS_PER_ADD}`;
      return JSON.stringify({ key, place, first: random.pick(fates) } satisfies PulledPayload);
    });
    const { body } = await random
      .pick(servers)
      .call<{ ids?: string[] }>(`${ROUTE}/jobs`, payloads.join('\n'), { 'content-type': 'application/x-ndjson' });
    for (const id of body?.ids ?? []) run.ledgers.pulledJobs.append(jobNumber(id));
    await pause(run, random.between(100, 400));
  } while (goOn());
}

/** Starts pull workers that send each call to any server. The returned function stops them. */
export function startPullWorkers(run: Run, servers: readonly ServeProcess[]): () => Promise<unknown> {
  let isStopping = false;
  let claims = 0;

  async function work(random: Random): Promise<void> {
    const call = async <Body>(verb: string, body: object): Promise<Body | undefined> =>
      (await random.pick(servers).call<Body>(`${ROUTE}/${verb}`, JSON.stringify(body))).body;
    while (!isStopping) {
      const jobs = (await call<{ jobs?: Claimed[] }>('claim', { max: 20, wait: '200ms' }))?.jobs ?? [];
      const claim = claims++;
      const note = (job: Claimed, ok: boolean): void => {
        const { id, attempt, payload } = job;
        run.ledgers.pulledAttempts.append({ id: jobNumber(id), attempt, payload, claim, intent: intentOf(job), ok });
      };
      for (const job of jobs) if (intentOf(job) === 'abandon') note(job, false);
      const kept = jobs.filter((job) => intentOf(job) !== 'abandon');
      await pause(run, random.between(0, 20));
      if (kept.length === 0) continue;
      await call('renew', { receipts: kept.map(({ receipt }) => receipt) });
      const outcomes = kept.map((job) => ({
        receipt: job.receipt,
        error: intentOf(job) === 'fail' ? { message: 'It broke' } : undefined,
      }));
      const settle = async (): Promise<boolean[]> => {
        for (;;) {
          const results = (await call<Results>('settle', { outcomes }))?.results;
          for (const { error } of results ?? [])
            if (error && error.code !== 'lease_lapsed') noteSurprise(run, `A receipt was refused as ${error.code}`);
          if (results) return results.map(({ ok }) => ok);
          await pause(run, 50);
        }
      };
      const answers = await settle();
      for (const [index, job] of kept.entries()) note(job, answers[index] === true);
      const repeated = await settle();
      if (answers.some((ok, index) => ok && !repeated[index]))
        noteSurprise(run, `A settled receipt was refused when it was repeated: ${JSON.stringify(kept)}`);
    }
  }

  const working = Promise.all(
    Array.from({ length: WORKERS }, (_, index) =>
      work(new Random(run.seed, `pull worker ${index}`)).catch((error) => run.signal.aborted || run.fail(error)),
    ),
  );
  return () => {
    isStopping = true;
    return working;
  };
}

function intentOf({ attempt, payload }: Claimed): Intent {
  return attempt === 1 ? payload.first : 'succeed';
}
