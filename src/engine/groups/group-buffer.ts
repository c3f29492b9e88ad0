import { groupNameOf } from '../../core/groups/group-state.ts';
import type { Room } from '../../core/groups/plan-claim.ts';
import type { Run } from '../jobs/run.ts';
import { GIVE_BACK_MS } from '../jobs/run-buffer.ts';

/** A group may have as many jobs claimed in advance as all the slots could run in this time, at the group's own speed. */
const AHEAD_MS = 50;

/** One group's claimed jobs in this process. While some wait, it is an item of the list for its number of running jobs. */
interface Member {
  readonly name: string;
  /** The runs from `nextRun` on have not started. Some of them may have been given back. */
  runs: Run[];
  nextRun: number;
  waiting: number;
  running: number;
  /** When one of its jobs last ended or the first one started, as a `performance.now()`. */
  progressAt: number;
  lastDurationMs: number;
  previous: Member | null;
  next: Member | null;
}

interface MemberList {
  first: Member | null;
  last: Member | null;
  length: number;
}

/** The jobs of one claim. */
interface Batch {
  readonly runs: readonly Run[];
  readonly staleAt: number;
  readonly timer: NodeJS.Timeout;
  waiting: number;
}

/**
 * The claimed jobs of a queue with groups. The next job to start is from a group with the fewest running jobs, and such
 * groups take turns. A group that has a job running may not take the reserved slots.
 */
export class GroupBuffer {
  length = 0;
  bytes = 0;
  readonly #slots: number;
  readonly #reserved: number;
  readonly #onStale: () => void;
  readonly #members = new Map<string, Member>();
  /** The groups with waiting jobs. The index is their number of running jobs. */
  readonly #lists: MemberList[] = [];
  readonly #batches = new Set<Batch>();
  readonly #batchOf = new Map<Run, Batch>();
  #staleAt = Infinity;

  /** A quarter of the handler's `calls` is reserved. One call runs up to `batchSize` jobs. */
  constructor(calls: number, batchSize: number, onStale: () => void) {
    this.#slots = calls * batchSize;
    this.#reserved = Math.floor(calls / 4) * batchSize;
    this.#onStale = onStale;
  }

  add(runs: readonly Run[]): void {
    if (runs.length === 0) return;
    const timer = setTimeout(() => this.#giveBackStale(batch.staleAt), GIVE_BACK_MS);
    const batch: Batch = { runs, staleAt: performance.now() + GIVE_BACK_MS, timer, waiting: runs.length };
    this.#batches.add(batch);
    this.#staleAt = Math.min(this.#staleAt, batch.staleAt);
    for (const run of runs) {
      const member = this.#memberOf(run);
      if (member.nextRun > member.waiting) {
        member.runs = member.runs.slice(member.nextRun);
        member.nextRun = 0;
      }
      member.runs.push(run);
      if (member.waiting++ === 0) this.#link(member);
      this.#batchOf.set(run, batch);
      this.length++;
      this.bytes += run.job.payload.length;
    }
  }

  /** Returns the next job that may start in one of the free slots, and counts it as running. */
  next(now: number, freeSlots: number): Run | null {
    if (now > this.#staleAt) this.#giveBackStale(now);
    const member = this.#lists.find(({ first }) => first)?.first;
    if (!member || (member.running > 0 && freeSlots <= this.#reserved)) return null;
    let run = member.runs[member.nextRun++] as Run;
    while (run.finished) run = member.runs[member.nextRun++] as Run;
    if (member.running === 0) member.progressAt = now;
    this.#stopWaiting(run);
    this.#recount(member, -1, 1);
    return run;
  }

  /** Counts a job as running that does not wait here, as a suspect does not. */
  countAsRunning(run: Run): void {
    this.#recount(this.#memberOf(run), 0, 1);
  }

  /** Must be called for every job, when it has ended or has been given back. */
  remove(run: Run, now: number): void {
    const member = this.#memberOf(run);
    if (this.#stopWaiting(run)) this.#recount(member, -1, 0);
    else {
      member.progressAt = now;
      member.lastDurationMs = now - (run.startedAt ?? now);
      this.#recount(member, 0, -1);
    }
  }

  releaseAll(): void {
    for (const run of [...this.#batchOf.keys()]) run.release();
  }

  /** The free slots that the waiting jobs will not take. */
  unfilled(freeSlots: number): number {
    const idleGroups = this.#lists[0]?.length ?? 0;
    const left = Math.max(0, freeSlots - idleGroups);
    return Math.max(Math.min(left, this.#reserved), left - (this.length - idleGroups));
  }

  room(freeSlots: number, ahead: number): Room {
    const now = performance.now();
    return {
      free: this.unfilled(freeSlots),
      reserved: this.#reserved,
      ahead,
      loadOf: (group) => {
        const member = this.#members.get(group);
        return member ? member.running + member.waiting : 0;
      },
      aheadOf: (group) => {
        const member = this.#members.get(group);
        if (!member) return Infinity;
        const durationMs = Math.max(member.lastDurationMs, member.running > 0 ? now - member.progressAt : 0);
        return Math.floor((this.#slots * AHEAD_MS) / durationMs) - member.waiting;
      },
    };
  }

  #memberOf({ job }: Run): Member {
    const name = groupNameOf(job);
    let member = this.#members.get(name);
    if (member) return member;
    member = {
      name,
      runs: [],
      nextRun: 0,
      waiting: 0,
      running: 0,
      progressAt: 0,
      lastDurationMs: 0,
      previous: null,
      next: null,
    };
    this.#members.set(name, member);
    return member;
  }

  /** Returns false if the job was not waiting. */
  #stopWaiting(run: Run): boolean {
    const batch = this.#batchOf.get(run);
    if (!batch) return false;
    this.#batchOf.delete(run);
    this.length--;
    this.bytes -= run.job.payload.length;
    if (--batch.waiting > 0) return true;
    clearTimeout(batch.timer);
    this.#batches.delete(batch);
    this.#staleAt = this.#batches.values().next().value?.staleAt ?? Infinity;
    return true;
  }

  #giveBackStale(now: number): void {
    this.#onStale();
    for (const { runs, staleAt } of [...this.#batches])
      if (staleAt <= now) for (const run of runs) if (this.#batchOf.has(run)) run.release();
  }

  #recount(member: Member, waiting: number, running: number): void {
    if (member.waiting > 0) this.#unlink(member);
    member.waiting += waiting;
    member.running += running;
    if (member.waiting > 0) this.#link(member);
    else if (member.running <= 0) this.#members.delete(member.name);
    else if (member.runs.length > 0) {
      member.runs = [];
      member.nextRun = 0;
    }
  }

  #link(member: Member): void {
    while (this.#lists.length <= member.running) this.#lists.push({ first: null, last: null, length: 0 });
    const list = this.#lists[member.running] as MemberList;
    member.previous = list.last;
    member.next = null;
    if (list.last) list.last.next = member;
    else list.first = member;
    list.last = member;
    list.length++;
  }

  #unlink({ previous, next, running }: Member): void {
    const list = this.#lists[running] as MemberList;
    if (previous) previous.next = next;
    else list.first = next;
    if (next) next.previous = previous;
    else list.last = previous;
    list.length--;
  }
}
