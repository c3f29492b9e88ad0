import type { PulledAttempt } from '../pull.ts';
import type { StoredJob } from './stored-jobs.ts';

/** Checks the jobs of the pull queue against the pull workers' record of their attempts. */
export class PulledJobs {
  readonly figures = { jobs: 0, 'outcomes accepted': 0, 'outcomes refused': 0, abandoned: 0, 'claims unanswered': 0 };
  readonly #all: readonly PulledAttempt[];
  readonly #attempts = new Map<number, PulledAttempt[]>();
  readonly #unseen: Set<number>;

  constructor(acknowledged: readonly number[], attempts: readonly PulledAttempt[]) {
    this.#unseen = new Set(acknowledged);
    this.#all = attempts;
    for (const attempt of attempts) {
      this.#attempts.set(attempt.id, [...(this.#attempts.get(attempt.id) ?? []), attempt]);
      if (attempt.intent === 'abandon') this.figures.abandoned++;
      else this.figures[attempt.ok ? 'outcomes accepted' : 'outcomes refused']++;
    }
  }

  /** What is wrong with the job's history. */
  judge({ id, live, outcomes }: StoredJob): string[] {
    this.#unseen.delete(id);
    const attempts = this.#attempts.get(id) ?? [];
    this.figures.jobs++;
    this.figures['claims unanswered'] += outcomes.length - attempts.length;
    const problems = live === null ? [] : ['is unfinished'];
    if (new Set(attempts.map(({ attempt }) => attempt)).size < attempts.length)
      problems.push('was given out twice with one attempt number');
    if (attempts.some(({ attempt }) => attempt > outcomes.length)) problems.push('has an attempt that is not stored');
    for (const [index, outcome] of outcomes.entries()) {
      const own = attempts.find(({ attempt }) => attempt === index + 1);
      const expected = own?.ok && own.intent === 'succeed' ? 'succeeded' : 'failed';
      if (outcome !== expected) problems.push(`has attempt ${index + 1} as ${outcome}, which should be ${expected}`);
    }
    if (outcomes.slice(0, -1).includes('succeeded')) problems.push('ran again after it had succeeded');
    return problems.map((problem) => `Job ${id} ${problem}: ${JSON.stringify({ outcomes, attempts })}`);
  }

  /** The jobs that are lost, or that ran out of order. Call it after every stored job has been judged. */
  remainingProblems(): string[] {
    const problems = [...this.#unseen].map((id) => `Job ${id} was acknowledged and is lost`);
    const latest = new Map<string, PulledAttempt>();
    // The answer to a claim whose lease lapsed may have arrived late, so only accepted attempts show the order.
    for (const attempt of this.#all.filter(({ ok }) => ok).sort((a, b) => a.claim - b.claim)) {
      const before = latest.get(attempt.payload.key);
      if (before && (before.payload.place > attempt.payload.place || before.claim === attempt.claim))
        problems.push(`Job ${attempt.id} ran beside or after job ${before.id}, against the order of their key`);
      latest.set(attempt.payload.key, attempt);
    }
    return problems;
  }
}
