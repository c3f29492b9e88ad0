import type { DeadLetter, Received } from '../../core/bridges/bridge.ts';
import { decideReturn, type SentJob } from '../../core/bridges/decide-return.ts';
import { decideOutcome } from '../../core/jobs/decide-outcome.ts';
import type { Failure } from '../../core/jobs/failure.ts';
import { type Move, NO_LEASE, newJobState } from '../../core/jobs/job-state.ts';
import { NO_PLACEMENT } from '../../core/jobs/placement.ts';
import { readThrown } from '../../core/jobs/read-thrown.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { saveCursorStatement } from '../../store/queries/bridges/bridge-states.ts';
import {
  claimOriginsStatement,
  type Origin,
  originName,
  readOrigins,
  saveOriginsStatement,
} from '../../store/queries/bridges/origins.ts';
import { readLeaseTokens, readSentJobs } from '../../store/queries/bridges/sends.ts';
import type { NewJob } from '../../store/queries/jobs/addition.ts';
import { newJobMoveStatements } from '../../store/queries/jobs/apply-moves.ts';
import { insertJobStatements } from '../../store/queries/jobs/insert-jobs.ts';
import { CountDeltas } from '../../store/queries/stats/count-deltas.ts';
import { retryOnConflict } from '../../store/retry-on-conflict.ts';
import { prepareMessage } from '../jobs/prepare-message.ts';
import type { Runtime } from '../runtime.ts';
import { type MarkedJob, readMark } from './mark.ts';

const SEND_POLL_MS = 20;

/** A dead letter with the names that it may be known by. */
interface Arrival {
  readonly letter: DeadLetter;
  readonly keyName: string | undefined;
  readonly idName: string | undefined;
  readonly marked: MarkedJob | null;
  /** Whether it is dropped if its key is known. */
  mayBeRepeat: boolean;
}

/** Stores one batch of a bridge's dead letters: each as a new entry, as a return of an entry, or not at all as a repeat. */
export class Intake {
  readonly #runtime: Runtime;
  readonly #queue: string;
  readonly #onMoved: (moves: readonly Move[]) => void;
  readonly #cursor: string | undefined;
  #unstored: readonly Arrival[];

  constructor(
    runtime: Runtime,
    queue: string,
    { letters, cursor }: Received,
    onMoved: (moves: readonly Move[]) => void,
  ) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#onMoved = onMoved;
    this.#cursor = cursor;
    this.#unstored = letters.map((letter) => {
      const { id, mark, body } = letter;
      const marked = mark === undefined ? null : readMark(runtime.installationId, mark, body);
      const key = letter.key ?? (marked ? mark : undefined);
      return {
        letter,
        keyName: key === undefined ? undefined : originName('key', key),
        idName: id === undefined ? undefined : originName('id', id),
        marked,
        mayBeRepeat: !letter.isFirstDelivery,
      };
    });
  }

  /** Resolves once all the letters are synced. If it rejects, it can be called again. */
  async store(): Promise<void> {
    if (this.#unstored.length === 0 && this.#cursor === undefined) return;
    try {
      if (this.#unstored.some(({ idName }) => idName !== undefined)) await this.#awaitSendsInFlight();
      for (;;) {
        this.#unstored = await retryOnConflict(() => this.#write());
        if (this.#unstored.length === 0) return;
        await this.#runtime.sleep(SEND_POLL_MS);
      }
    } catch (error) {
      // The write may have committed although its reply was lost.
      for (const arrival of this.#unstored) arrival.mayBeRepeat = true;
      throw error;
    }
  }

  /** A message can come back before the process that sent it has stored the id that it was given. */
  async #awaitSendsInFlight(): Promise<void> {
    const { store } = this.#runtime;
    let tokens = await readLeaseTokens(store, this.#queue);
    while (tokens.length > 0) {
      await this.#runtime.sleep(SEND_POLL_MS);
      const current = await readLeaseTokens(store, this.#queue);
      tokens = tokens.filter((token) => current.includes(token));
    }
  }

  /** Writes what it can in one transaction. It gives back the returns of jobs that a worker holds, or that it has just changed. */
  async #write(): Promise<Arrival[]> {
    const { store, queues, random } = this.#runtime;
    const queue = this.#queue;
    const definition = await queues.definitionOf(queue);
    const { known, returnedJobOf } = await this.#lookUp();
    let nextId = await store.jobIds.take(this.#unstored.length);
    const now = store.now();
    const deferred: Arrival[] = [];
    const newJobs: NewJob[] = [];
    const moves = new Map<number, Move>();
    const claimed: Origin[] = [];
    const saved: Origin[] = [];
    for (const arrival of this.#unstored) {
      const { letter, keyName, idName, mayBeRepeat } = arrival;
      if (mayBeRepeat && keyName !== undefined && known.has(keyName)) continue;
      const returned = returnedJobOf(arrival);
      if (returned && (returned.token !== NO_LEASE || moves.has(returned.id))) {
        deferred.push(arrival);
        continue;
      }
      const jobId = returned?.id ?? nextId++;
      if (returned) moves.set(jobId, decideReturn(returned, this.#failureOf(letter), { definition, now, random }));
      else {
        const { job, move } = this.#newEntry(jobId, letter, definition, now);
        newJobs.push(job);
        moves.set(jobId, move);
      }
      if (idName !== undefined) saved.push({ queue, name: idName, jobId });
      if (keyName === undefined) continue;
      (mayBeRepeat ? claimed : saved).push({ queue, name: keyName, jobId });
      known.set(keyName, jobId);
    }
    const cursor = deferred.length === 0 ? this.#cursor : undefined;
    if (moves.size === 0 && cursor === undefined) return deferred;
    const added = new CountDeltas();
    added.add(queue, 'queued', null, newJobs.length);
    await store.write([
      ...insertJobStatements(store, newJobs),
      await added.statement(store),
      ...(await newJobMoveStatements(store, [...moves.values()])),
      claimOriginsStatement(claimed, now),
      saveOriginsStatement(saved, now),
      ...(cursor === undefined ? [] : [saveCursorStatement(queue, cursor)]),
    ]);
    this.#onMoved([...moves.values()]);
    return deferred;
  }

  async #lookUp(): Promise<{ known: Map<string, number>; returnedJobOf(arrival: Arrival): SentJob | undefined }> {
    const { store } = this.#runtime;
    const names = this.#unstored.flatMap(({ keyName, idName, mayBeRepeat }) =>
      [mayBeRepeat ? keyName : undefined, idName].filter((name) => name !== undefined),
    );
    const known = await readOrigins(store, this.#queue, names);
    const jobIdOf = ({ marked, idName }: Arrival): number | undefined => marked?.id ?? known.get(idName ?? '');
    const jobs = await readSentJobs(store, [...new Set(this.#unstored.flatMap((arrival) => jobIdOf(arrival) ?? []))]);
    const returnedJobOf = (arrival: Arrival): SentJob | undefined => {
      const job = jobs.get(jobIdOf(arrival) ?? 0);
      // A job that succeeded without ever failing has no entry to reopen.
      if (job?.queue !== this.#queue || job.status === 'succeeded') return undefined;
      return !arrival.marked || arrival.marked.createdAt === job.createdAt ? job : undefined;
    };
    return { known, returnedJobOf };
  }

  #newEntry(id: number, letter: DeadLetter, definition: QueueDefinition, now: number): { job: NewJob; move: Move } {
    const addition = prepareMessage(this.#queue, definition, letter);
    const payload = addition.payloads[0] as string;
    const claimed = newJobState(id, this.#queue, addition.priority, null);
    const failedAt = letter.failedAt && letter.failedAt.getTime() <= now ? letter.failedAt.getTime() : now;
    const timing = { startedAt: failedAt, endedAt: failedAt, notes: null };
    const result = { kind: 'failed', timing, failure: this.#failureOf(letter), retryAfterMs: null } as const;
    const move = decideOutcome(
      claimed,
      { claimed, payload, extras: addition.extras, result, definition },
      this.#runtime.random,
    );
    return {
      job: {
        id,
        payload,
        extras: addition.extras,
        placement: NO_PLACEMENT,
        addition: { ...addition, fail: () => move },
      },
      move,
    };
  }

  #failureOf({ error }: DeadLetter): Failure {
    return this.#runtime.failures.read(this.#queue, 'delivery_failed', readThrown(error), null);
  }
}
