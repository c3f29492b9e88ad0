import type { StepCall } from '../ledgers.ts';
import { STEP_NAMES } from '../steps.ts';
import type { Query } from '../stores/store-under-test.ts';
import type { StoredJob } from './stored-jobs.ts';

/** Checks the jobs of the queue that resumes against the receiver's record of their steps. */
export class ResumedJobs {
  readonly figures = { jobs: 0, requests: 0, 'stored steps skipped': 0, 'repeated before they were stored': 0 };
  readonly #calls = new Map<number, StepCall[]>();
  /** For each job and step that the table has as done, the attempt that stored it. */
  readonly #storedIn = new Map<string, number>();
  readonly #unseen: Set<number>;

  constructor(acknowledged: readonly number[], calls: readonly StepCall[]) {
    this.#unseen = new Set(acknowledged);
    for (const call of calls) this.#calls.set(call.id, [...(this.#calls.get(call.id) ?? []), call]);
    this.figures.requests = calls.length;
  }

  async readStoredSteps(query: Query): Promise<void> {
    const rows = await query<{ job_id: number; name: string; attempt: number }>(
      `select job_id, name, attempt from reprise_steps where status = 'done'`,
    );
    for (const { job_id: id, name, attempt } of rows) this.#storedIn.set(`${id} ${name}`, attempt);
  }

  /** What is wrong with the job's steps. */
  judge({ id, live, outcomes }: StoredJob): string[] {
    this.#unseen.delete(id);
    this.figures.jobs++;
    const calls = this.#calls.get(id) ?? [];
    const problems = live === null ? [] : ['is unfinished'];
    for (const [index, name] of STEP_NAMES.entries()) {
      const own = calls.filter(({ step }) => step === name);
      const accepted = own.filter(({ status }) => status === 200);
      const inTable = this.#storedIn.get(`${id} ${name}`);
      // A step starts only when the one before it is stored. This needs no trust in the table.
      const passedIn = calls.filter(({ step }) => step === STEP_NAMES[index + 1]).map(({ attempt }) => attempt);
      const storedBy = Math.min(inTable ?? Infinity, ...passedIn);
      if (own.some(({ attempt }) => attempt > storedBy))
        problems.push(`ran the step ${name} again, though attempt ${storedBy} had stored it`);
      if (storedBy < Infinity && !accepted.some(({ attempt }) => attempt <= storedBy))
        problems.push(`went past the step ${name}, which the receiver had not accepted`);
      if (outcomes.includes('succeeded') && inTable === undefined)
        problems.push(`succeeded without storing the step ${name}`);
      if (new Set(own.map(({ key }) => key)).size > 1) problems.push(`changed the id of the step ${name}`);
      this.figures['stored steps skipped'] += Math.max(0, outcomes.length - storedBy);
      this.figures['repeated before they were stored'] += Math.max(0, accepted.length - 1);
    }
    return problems.map((problem) => `Job ${id} ${problem}: ${JSON.stringify({ outcomes, calls })}`);
  }

  /** Call it after every stored job has been judged. */
  missing(): string[] {
    return [...this.#unseen].map((id) => `Job ${id} was acknowledged and is lost`);
  }
}
