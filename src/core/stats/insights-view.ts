import { z } from 'zod';
import { nameSchema } from '../name.ts';
import { strict } from '../validate.ts';
import { type Figures, percentile } from './figures.ts';

export const insightsRequestSchema = strict({
  range: z.enum(['1h', '6h', '24h', '7d', '30d']).default('24h').describe('How far back to look'),
  queue: nameSchema.optional(),
  step: nameSchema.optional().describe('Makes the series and the total those of this step'),
});
export type InsightsRequest = z.input<typeof insightsRequestSchema>;

const percentiles = z.object({ p50: z.int(), p95: z.int(), p99: z.int() });

const measuresSchema = z.object({
  attempts: z.int().describe('For a step, its runs'),
  succeeded: z.int(),
  failed: z.int(),
  errorRate: z.number().nullable().describe('The share of attempts that failed, from 0 to 1'),
  firstFailures: z.int().describe('Jobs that became entries'),
  recovered: z.int().describe('Entries that were resolved'),
  deadLetters: z.int().describe('Times that an entry became pending'),
  unrecovered: z.int().describe('Those dead letters, less the ones that have since been resolved or failed again'),
  recoveryRate: z.number().nullable().describe('recovered, as a share of recovered and unrecovered'),
  durationMs: percentiles.nullable().describe('To within about 9%'),
});
export type Measures = z.output<typeof measuresSchema>;

/** How work has gone over a range of time. */
export const insightsSchema = z.object({
  from: z.date(),
  to: z.date(),
  intervalMs: z.int().describe('The time that each point of the series covers'),
  total: measuresSchema,
  series: z.array(z.object({ at: z.date().describe('The start of its interval'), ...measuresSchema.shape })),
  queues: z.array(z.object({ queue: z.string(), ...measuresSchema.shape })).describe('Busiest first'),
  steps: z
    .array(z.object({ queue: z.string(), step: z.string(), ...measuresSchema.shape }))
    .describe('The 100 that failed most'),
});
export type Insights = z.output<typeof insightsSchema>;

export function measuresOf(figures: Figures): Measures {
  const {
    succeeded = 0,
    failed = 0,
    aborted = 0,
    lease_lost = 0,
    firstFailures = 0,
    recovered = 0,
    deadLetters = 0,
    deadLettersSuperseded = 0,
  } = figures;
  const attempts = succeeded + failed + aborted + lease_lost;
  // The difference can be negative, because an imported dead letter is not counted in `deadLetters` but can still be
  // resolved here.
  const unrecovered = Math.max(0, deadLetters - deadLettersSuperseded);
  const [p50 = null, p95, p99] = [0.5, 0.95, 0.99].map((share) => percentile(figures, share));
  return {
    attempts,
    succeeded,
    failed,
    errorRate: attempts === 0 ? null : failed / attempts,
    firstFailures,
    recovered,
    deadLetters,
    unrecovered,
    recoveryRate: recovered + unrecovered === 0 ? null : recovered / (recovered + unrecovered),
    durationMs: p50 === null ? null : { p50, p95: p95 ?? p50, p99: p99 ?? p50 },
  };
}
