import { type JobState, type Move, newJobState } from '../../core/job-state.ts';
import { retryOnConflict } from '../retry-on-conflict.ts';
import { inputOf, insertInput, integer, type Statement, text } from '../statement.ts';
import type { Store } from '../store.ts';
import { moveStatements } from './apply-moves.ts';
import { type HeldKey, keyIdentity, readKeyHolders, takeKeysStatement } from './keys.ts';
import { TallySheet } from './tallies.ts';

/** Jobs that are added together, under consecutive ids and at most one key. */
export interface Addition {
  readonly queue: string;
  readonly payloads: readonly string[];
  readonly priority: number;
  readonly delayMs: number;
  readonly key: HeldKey | null;
  /** For work that has already failed elsewhere: the move that records its first attempt. */
  readonly fail?: (job: JobState) => Move;
}

/** What became of an addition. */
export interface Added {
  readonly firstId: number;
  readonly duplicate: boolean;
  /** The digest stored with the key. */
  readonly digest: string | null;
}

interface NewJob {
  readonly id: number;
  readonly payload: string;
  readonly addition: Addition;
}

/** Stores the additions in one transaction, but for those whose key is held. */
export function addJobs(store: Store, additions: readonly Addition[]): Promise<Added[]> {
  return retryOnConflict(async () => {
    const holders = await readKeyHolders(store, additions);
    let nextId = await store.jobIds.take(additions.reduce((sum, { payloads }) => sum + payloads.length, 0));
    const jobs: NewJob[] = [];
    const keys: { queue: string; key: HeldKey; jobId: number }[] = [];
    const results = additions.map((addition): Added => {
      const { queue, key, payloads } = addition;
      const firstId = nextId;
      if (key) {
        const holder = holders.get(keyIdentity(queue, key.name));
        if (holder) return { firstId: holder.jobId, duplicate: true, digest: holder.digest };
        holders.set(keyIdentity(queue, key.name), { jobId: firstId, digest: key.digest });
        keys.push({ queue, key, jobId: firstId });
      }
      for (const payload of payloads) jobs.push({ id: nextId++, payload, addition });
      return { firstId, duplicate: false, digest: key?.digest ?? null };
    });
    await store.write([takeKeysStatement(store, keys), ...(await jobStatements(store, jobs))]);
    return results;
  });
}

async function jobStatements(store: Store, jobs: readonly NewJob[]): Promise<Statement[]> {
  const now = store.now();
  const tallies = new TallySheet();
  const waiting: NewJob[] = [];
  const failures: Move[] = [];
  for (const job of jobs) {
    const { queue, priority, fail } = job.addition;
    tallies.add(queue, 'queued', 1);
    if (fail) failures.push(fail(newJobState(job.id, queue, priority, null)));
    else waiting.push(job);
  }
  const identity = { id: integer<NewJob>((job) => job.id), queue: text<NewJob>((job) => job.addition.queue) };
  const priority = integer<NewJob>((job) => job.addition.priority);
  return [
    insertInput(
      'reprise_jobs',
      inputOf(jobs, { ...identity, created_at: integer(() => now), payload: text((job) => job.payload) }),
    ),
    insertInput(
      'reprise_live',
      inputOf(waiting, {
        ...identity,
        lane: priority,
        priority,
        due_at: integer((job) => now + job.addition.delayMs),
        size: integer((job) => job.payload.length),
      }),
    ),
    await tallies.statement(store),
    ...(failures.length > 0 ? await moveStatements(store, failures) : []),
  ];
}
