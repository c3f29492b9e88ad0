import { type Move, newJobState } from '../../../core/jobs/job-state.ts';
import { NO_PLACEMENT } from '../../../core/jobs/placement.ts';
import { retryOnConflict } from '../../retry-on-conflict.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { CountDeltas } from '../stats/count-deltas.ts';
import type { Added, Addition, NewJob } from './addition.ts';
import { newJobMoveStatements } from './apply-moves.ts';
import { insertJobStatements } from './insert-jobs.ts';
import { type HeldKey, type KeyHolder, keyHolderRows, keyIdentity, takeKeysStatements } from './keys.ts';
import { planReplacements, type ReplacementTarget, replacementTargetRows } from './replace-jobs.ts';

/**
 * Where additions are written: in the caller's `transaction`, or in a new one that is shared with the writes that
 * `begin` starts.
 */
interface WriteOptions {
  readonly transaction?: unknown;
  readonly begin?: () => void;
}

/**
 * Stores the additions in one transaction, and skips those whose key is held by another job. If another open
 * transaction has locked one of the keys, a write in the caller's transaction waits for it, and a write in Reprise's
 * own transaction fails with `LockTimeout`.
 */
export function addJobs(
  store: Store,
  additions: readonly Addition[],
  { transaction, begin = () => {} }: WriteOptions,
): Promise<Added[]> {
  return retryOnConflict(async () => {
    const holders = await readHolders(store, additions, transaction);
    const { results, keyStatements, jobStatements, countDeltas, failures } = plan(
      store,
      additions,
      holders,
      await store.jobIds.take(countOf(additions)),
      transaction !== undefined,
    );
    const keyLocks = transaction || keyStatements.length === 0 ? undefined : store.dialect.keyLocks;
    const statements = [
      ...(keyLocks?.withoutWaiting(keyStatements) ?? keyStatements),
      ...jobStatements,
      await countDeltas.statement(store),
    ];
    if (failures.length > 0) statements.push(...(await newJobMoveStatements(store, failures)));
    await (transaction
      ? store.writeInside(transaction, statements, additions[0]?.queue)
      : store.writeSharingTransaction(statements, begin));
    return results;
  });
}

/** `addJobs` in the caller's synchronous transaction. Its first write takes the one write lock, so nothing can conflict. */
export function addJobsNow(store: Store, additions: readonly Addition[], transaction: unknown): Added[] {
  return store.insideNow(transaction, (run) => {
    const firstId = store.jobIds.takeNow(run, countOf(additions));
    const holders = run(holderRows(store, additions));
    const { results, keyStatements, jobStatements, countDeltas } = plan(store, additions, holders, firstId);
    const countStatement = countDeltas.statementFrom(store.otherIds.takeNow(run, countDeltas.deltas.length));
    for (const statement of [...keyStatements, ...jobStatements, countStatement]) run(statement);
    return results;
  });
}

/** The statements that store an addition with no key, under ids from `firstId`, as part of another write. */
export async function newJobStatements(store: Store, addition: Addition, firstId: number): Promise<Statement[]> {
  const { jobStatements, countDeltas } = plan(store, [addition], [], firstId);
  return [...jobStatements, await countDeltas.statement(store)];
}

async function readHolders(store: Store, additions: readonly Addition[], transaction: unknown): Promise<KeyHolder[]> {
  if (!additions.some(({ key }) => key)) return [];
  const keys = holderRows(store, additions);
  return (await (transaction ? store.writeInside(transaction, [keys]) : store.read([keys])))[0];
}

function holderRows(store: Store, additions: readonly Addition[]): Statement<KeyHolder> {
  return additions[0]?.replaces ? replacementTargetRows(additions) : keyHolderRows(store, additions);
}

function countOf(additions: readonly Addition[]): number {
  return additions.reduce((sum, { payloads }) => sum + payloads.length, 0);
}

interface Plan {
  readonly results: Added[];
  readonly keyStatements: Statement[];
  readonly jobStatements: Statement[];
  readonly countDeltas: CountDeltas;
  readonly failures: Move[];
}

/** `earlier` is what `holderRows` has read. */
function plan(
  store: Store,
  additions: readonly Addition[],
  earlier: readonly KeyHolder[],
  firstJobId: number,
  staysOpen = false,
): Plan {
  if (!additions[0]?.replaces) return planNewJobs(store, additions, earlier, firstJobId);
  const { fresh, changeStatements, ...replacing } = planReplacements(
    store,
    additions,
    earlier as ReplacementTarget[],
    firstJobId,
    staysOpen,
  );
  const adding = planNewJobs(store, fresh, [], firstJobId);
  return { ...adding, ...replacing, jobStatements: [...changeStatements, ...adding.jobStatements] };
}

function planNewJobs(
  store: Store,
  additions: readonly Addition[],
  earlier: readonly KeyHolder[],
  firstJobId: number,
): Plan {
  const holders = new Map(earlier.map((holder) => [keyIdentity(holder.queue, holder.name), holder]));
  const countDeltas = new CountDeltas();
  const jobs: NewJob[] = [];
  const keys: { queue: string; key: HeldKey; jobId: number }[] = [];
  const failures: Move[] = [];
  const results = additions.map((addition): Added => {
    const { queue, key, payloads, placements, priority, fail } = addition;
    const firstId = firstJobId + jobs.length;
    if (key) {
      const holder = holders.get(keyIdentity(queue, key.name));
      if (holder?.held) return { firstId: holder.jobId, duplicate: true, digest: holder.digest };
      holders.set(keyIdentity(queue, key.name), { queue, name: key.name, jobId: firstId, digest: key.digest, held: 1 });
      keys.push({ queue, key, jobId: firstId });
    }
    for (let index = 0; index < payloads.length; index++) {
      const placement = placements?.[index] ?? NO_PLACEMENT;
      const extras = addition.extrasOfEach?.[index] ?? addition.extras;
      jobs.push({ id: firstId + index, payload: payloads[index] as string, extras, placement, addition });
    }
    countDeltas.add(queue, 'queued', null, payloads.length);
    if (fail) failures.push(fail(newJobState(firstId, queue, priority, null, placements?.[0])));
    return { firstId, duplicate: false, digest: key?.digest ?? null };
  });
  return {
    results,
    keyStatements: takeKeysStatements(store, keys, earlier),
    jobStatements: insertJobStatements(store, jobs),
    countDeltas,
    failures,
  };
}
