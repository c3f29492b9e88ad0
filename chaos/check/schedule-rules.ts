import type { Delivery, RunRequest } from '../ledgers.ts';
import type { Query } from '../stores/store-under-test.ts';
import type { JobCase } from './job-rules.ts';

/** A line of a schedule's history. Without a job, it stands for skipped ticks. */
export interface HistoryLine {
  readonly schedule: string;
  readonly number: number;
  readonly jobId: number | null;
  readonly startedBy: string;
  readonly dueAt: number;
}

/** One schedule's runs (the stored jobs that have its payload), its history, and the requests to run it manually. */
export interface ScheduleCase {
  readonly runs: readonly JobCase[];
  /** In order. */
  readonly lines: readonly HistoryLine[];
  readonly requests: readonly RunRequest[];
}

/** Two runs that were at the receiver at once. */
export interface Overlap {
  readonly deliveries: readonly [Delivery, Delivery];
  readonly cause: string | undefined;
}

export function readHistory(query: Query): Promise<HistoryLine[]> {
  return query<HistoryLine>(`
    select schedule, number, job_id as "jobId", started_by as "startedBy", due_at as "dueAt"
    from reprise_runs order by number`);
}

/** Checks that each run came either from a tick that created no other job, or from an operator's recorded request. */
export function* judgeOrigins({ runs, lines, requests }: ScheduleCase): Generator<string> {
  const stored = new Map(runs.map(({ job }) => [job.id, job]));
  const asked = new Set(requests.map(({ id }) => id));
  let unanswered = requests.filter(({ id }) => id === undefined).length;
  const ticks = new Map<number, number>();
  for (const { jobId, startedBy, dueAt } of lines) {
    if (jobId === null) continue;
    if (!stored.has(jobId)) yield `Job ${jobId} is in the history and is not stored`;
    if (startedBy === 'manual') {
      if (!asked.has(jobId) && --unanswered < 0) yield `Job ${jobId} was run by hand, though no operator asked`;
    } else if (ticks.has(dueAt)) yield `The tick at ${dueAt} made the jobs ${ticks.get(dueAt)} and ${jobId}`;
    else if (dueAt % 1000 !== 0) yield `Job ${jobId} is of a tick at ${dueAt}, when its cron has none`;
    else ticks.set(dueAt, jobId);
  }
  for (const id of asked) if (id !== undefined && !stored.has(id)) yield `Job ${id} was acknowledged and is lost`;

  const listed = new Set(lines.map(({ jobId }) => jobId));
  // The history keeps only its latest lines. So look in it only for jobs that were added after the oldest job that it
  // still lists.
  const oldest = stored.get(lines.find(({ jobId }) => jobId !== null)?.jobId ?? 0);
  const keptFrom = (lines[0]?.number ?? 1) > 1 ? (oldest?.createdAt ?? 0) + 1000 : 0;
  for (const { id, createdAt } of stored.values()) {
    if (createdAt >= keptFrom && !listed.has(id)) yield `Job ${id} comes from no tick and no request`;
  }
}

/**
 * Finds runs of one schedule that were at the receiver at the same time. This is allowed only if a fault made one of
 * them lose its lease, because the schedule may then start its next run.
 */
export function* findOverlaps(runs: readonly JobCase[]): Generator<Overlap> {
  const visits = runs
    .flatMap(({ job, identity, deliveries, explanations }) =>
      deliveries.map((delivery) => ({
        delivery,
        cause: explanations.whyUnrecorded(identity, delivery, job.outcomes[delivery.attempt - 1]),
      })),
    )
    .sort((a, b) => a.delivery.from - b.delivery.from);
  let open: typeof visits = [];
  for (const visit of visits) {
    open = open.filter(({ delivery }) => delivery.until > visit.delivery.from);
    for (const { delivery, cause } of open) {
      if (delivery.id !== visit.delivery.id)
        yield { deliveries: [delivery, visit.delivery], cause: cause ?? visit.cause };
    }
    open.push(visit);
  }
}
