import sql from 'sql-template-tag';
import { dueAtOf, NEVER_DUE } from '../../../core/jobs/due-time.ts';
import { type JobState, type Move, nextState } from '../../../core/jobs/job-state.ts';
import { NO_PLACEMENT, type Placement } from '../../../core/jobs/placement.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { inputOf, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { Added, Addition } from './addition.ts';
import { completeState, type Sparse, STATE_COLUMNS } from './job-states.ts';
import { type HeldKey, type KeyHolder, keyIdentity, keyInput, takeKeysStatements } from './keys.ts';
import { liveUpdateStatements } from './move-live.ts';
import { IS_REPLACEABLE, isUnfinished, unfinishedPredecessorOf } from './predecessors.ts';
import { insertSuccessorsStatement, rescheduleSuccessorsStatement } from './successors.ts';

/** A key, with the state of the job that last took it. */
export type ReplacementTarget = KeyHolder &
  Sparse<Omit<JobState, 'queue'>> & {
    /** 1 if no worker has ever claimed the job. Otherwise a receiver may have seen its delivery id. */
    readonly replaceable: number;
    /** The unfinished job that a new job of this key has to wait for. */
    readonly unfinishedId: number | null;
  };

/** What to write for additions that replace. The `fresh` ones are new jobs, and are stored as jobs without a key are. */
export interface ReplacementPlan {
  readonly fresh: Addition[];
  readonly results: Added[];
  readonly keyStatements: Statement[];
  readonly changeStatements: Statement[];
}

/** The job that a key has while a batch is planned. */
interface Current {
  readonly id: number;
  readonly queue: string;
  readonly key: HeldKey;
  readonly placement: Placement;
  /** The job's state, if it was there before this batch. */
  readonly stored: JobState | null;
  readonly predecessorId: number | null;
  /** Whether its predecessor is to be removed after the commit. */
  readonly supersedes?: boolean;
  /** The last addition that gave it a payload, and the last priority that one gave. */
  addition: Addition;
  priority: number;
}

/** Reads, in one snapshot, what `planReplacements` needs. No key counts as held, because each is taken again. */
export function replacementTargetRows(additions: readonly Addition[]): Statement<ReplacementTarget> {
  return {
    input: keyInput(additions),
    sql: sql`
      select k.queue, k.name, k.job_id as "jobId", k.digest, 0 as held, k.job_id as id, l.token, ${STATE_COLUMNS},
        case when ${IS_REPLACEABLE} then 1 else 0 end as replaceable,
        case when ${isUnfinished('k.job_id')} then k.job_id else ${unfinishedPredecessorOf('k.job_id')} end as "unfinishedId"
      from input join reprise_keys k on ${equalsInput('k.queue', 'queue')} and ${equalsInput('k.name', 'name')}
        left join reprise_live l on ${equalsColumn('l.id', 'k.job_id')} left join reprise_entries e on ${equalsColumn('e.id', 'k.job_id')}`,
  };
}

/**
 * Decides for each addition whether it replaces its key's waiting job, becomes a successor, or is an ordinary new job.
 * Every key is taken again, so two writers of one key conflict. The move of a replaced job conflicts with its claim.
 * If the write `staysOpen` in a caller's transaction, it locks no job that others would have to wait for.
 */
export function planReplacements(
  store: Store,
  additions: readonly Addition[],
  targets: readonly ReplacementTarget[],
  firstJobId: number,
  staysOpen: boolean,
): ReplacementPlan {
  const targetOf = new Map(targets.map((target) => [keyIdentity(target.queue, target.name), target]));
  const currentOf = new Map<string, Current>();
  const added: (Current | Addition)[] = [];
  const replaced: Current[] = [];

  // An addition that replaces has one payload, so the new jobs have consecutive ids.
  const results = additions.map((addition): Added => {
    const { queue, key, priority, replaces } = addition;
    const newId = firstJobId + added.length;
    if (!key) {
      added.push(addition);
      return { firstId: newId, duplicate: false, digest: null };
    }
    const identity = keyIdentity(queue, key.name);
    const target = targetOf.get(identity);
    const placement = addition.placements?.[0] ?? NO_PLACEMENT;
    let current = currentOf.get(identity);
    if (!current && target?.replaceable) {
      const stored = completeState<JobState>({ ...target });
      current = {
        id: stored.id,
        queue,
        key,
        placement: stored,
        stored,
        predecessorId: null,
        addition,
        priority: stored.priority,
      };
      if (isSamePlacement(stored, placement)) {
        if (staysOpen && (addition.hasGroups || stored.orderKey !== null)) {
          current = { ...current, id: newId, stored: null, predecessorId: stored.id, supersedes: true };
          added.push(current);
        } else replaced.push(current);
      }
    }
    // A job cannot change its group or its order key, so it gets a successor if those differ.
    if (current && isSamePlacement(current.placement, placement)) {
      current.addition = addition;
      if (replaces?.setsPriority) current.priority = priority;
    } else {
      const predecessorId = current?.id ?? target?.unfinishedId ?? null;
      current = { id: newId, queue, key, placement, stored: null, predecessorId, addition, priority };
      added.push(current);
    }
    currentOf.set(identity, current);
    return { firstId: current.id, duplicate: current.id !== newId, digest: null };
  });

  const now = store.now();
  const successors = added.flatMap((job) =>
    'addition' in job && job.predecessorId !== null
      ? {
          id: job.id,
          queue: job.queue,
          predecessorId: job.predecessorId,
          supersedes: job.supersedes,
          dueAt: dueAtOf(job.addition, now),
        }
      : [],
  );
  const keys = [...currentOf.values()].map(({ queue, key, id }) => ({ queue, key, jobId: id }));
  return {
    fresh: added.map((job) => ('addition' in job ? toFresh(job) : job)),
    results,
    keyStatements: takeKeysStatements(store, keys, targets),
    changeStatements: [...replaceStatements(store, replaced, now), insertSuccessorsStatement(successors)],
  };
}

function isSamePlacement(a: Placement, b: Placement): boolean {
  return a.group === b.group && a.orderKey === b.orderKey;
}

function toFresh({ addition, priority, predecessorId }: Current): Addition {
  return { ...addition, key: null, priority, runAt: predecessorId === null ? addition.runAt : NEVER_DUE };
}

function replaceStatements(store: Store, replaced: readonly Current[], now: number): Statement[] {
  const isSuccessor = ({ stored }: Current): boolean => stored?.dueAt === NEVER_DUE;
  const moves = replaced.map((job): Move => {
    const from = job.stored as JobState;
    const dueAt = isSuccessor(job) ? NEVER_DUE : dueAtOf(job.addition, now);
    return { from, to: { ...nextState(from, from.status), dueAt, priority: job.priority } };
  });
  const id = integer<Current>((job) => job.id);
  return [
    ...liveUpdateStatements(store.dialect, moves),
    {
      input: inputOf(replaced, { id, size: integer(({ addition }) => addition.payloads[0]?.length ?? 0) }),
      sql: sql`update reprise_live as l set size = input.size from input where ${equalsInput('l.id', 'id')}`,
    },
    {
      input: inputOf(replaced, {
        id,
        payload: text(({ addition }) => addition.payloads[0] ?? null),
        extras: text(({ addition }) => addition.extras),
      }),
      sql: sql`
        update reprise_jobs as j set payload = input.payload, extras = input.extras
        from input where ${equalsInput('j.id', 'id')}`,
    },
    rescheduleSuccessorsStatement(
      replaced.filter(isSuccessor).map((job) => ({ id: job.id, dueAt: dueAtOf(job.addition, now) })),
    ),
  ];
}
