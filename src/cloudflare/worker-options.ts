import { z } from 'zod';
import { type Duration, duration, durationWithin } from '../core/duration.ts';
import { nameSchema } from '../core/name.ts';
import { type ScheduleOptions, scheduleOptionsSchema } from '../core/schedules/schedule-options.ts';
import { functionSchema, strict, validate } from '../core/validate.ts';
import type { Reprise } from '../library/reprise.ts';
import { type InstanceOptions, instanceOptionsShape } from '../library/start-engine.ts';
import type { D1Binding } from '../store/d1/d1-driver.ts';
import type { AssetsBinding } from './assets-panel.ts';

/** An instance that lasts for one invocation. The Worker runs and closes it, and takes its schedules as an option. */
export type WorkerReprise = Omit<Reprise, 'tick' | 'close' | 'schedule' | 'unschedule' | 'removeChannel'>;

/** What one invocation may use. */
export interface WorkerLimits<D = Duration> {
  /** D1 queries. Default 50, or 1,000 on the paid plan. */
  queries?: number | undefined;
  /** Calls of `fetch` in a scheduled run. Default 50, or 10,000 on the paid plan. */
  subrequests?: number | undefined;
  /** Jobs in a scheduled run, which bounds its CPU time. Default 200, or 10,000 on the paid plan. */
  jobs?: number | undefined;
  /** How long a scheduled run may last. Jobs start during the first half. Default 2m. */
  time?: D | undefined;
}

/** The options of a Worker. The function that is given to `createWorker` returns them for each invocation. */
export interface WorkerOptions extends InstanceOptions {
  /** A D1 binding. */
  database: D1Binding;
  /** A static assets binding whose directory is the package's `dist/panel`. Without one there is no panel. */
  assets?: AssetsBinding | undefined;
  /** An admin token, from a secret. */
  adminToken?: string | undefined;
  /** The Workers plan, which sets the default limits. Default `free`. */
  plan?: 'free' | 'paid' | undefined;
  limits?: WorkerLimits | undefined;
  /** Declares queues, handlers, pipelines and channels. It runs in every invocation, and must not be async. */
  declare(reprise: WorkerReprise): void;
  /** The schedules, by name. A schedule that is removed from this option is deleted from the database. */
  schedules?: Record<string, ScheduleOptions> | undefined;
  /** The clock, in epoch milliseconds, for a test to move. */
  now?: (() => number) | undefined;
}

/** The options with their durations read and every limit filled in. */
export type WorkerSettings = Omit<WorkerOptions, 'limits' | keyof InstanceOptions> &
  InstanceOptions<number> & { readonly limits: Required<WorkerLimits<number>> };

const PLANS = {
  free: { queries: 50, subrequests: 50, jobs: 200 },
  paid: { queries: 1000, subrequests: 10_000, jobs: 10_000 },
} as const;

const DEFAULT_TIME_MS = 120_000;

const binding = <Binding>(method: string, what: string): z.ZodType<Binding> =>
  z.custom<Binding>(
    (value) => typeof Object(value)[method] === 'function',
    `must be ${what} from the Wrangler configuration`,
  );

const optionsSchema = strict(
  {
    ...instanceOptionsShape,
    database: binding<D1Binding>('batch', 'a D1 binding'),
    assets: binding<AssetsBinding>('fetch', 'an assets binding').optional(),
    adminToken: z.string().min(16, 'is short enough to guess. Make one with: openssl rand -hex 24').optional(),
    plan: z.enum(['free', 'paid']).default('free'),
    limits: strict({
      queries: z.int().min(PLANS.free.queries).optional(),
      subrequests: z.int().min(1).optional(),
      jobs: z.int().min(1).optional(),
      // The platform ends a run after 15 minutes.
      time: durationWithin(duration, '1s', '14m').optional(),
    }).default({}),
    declare: functionSchema<WorkerOptions['declare']>(),
    schedules: z.record(nameSchema, scheduleOptionsSchema).optional(),
    now: functionSchema<() => number>().optional(),
  },
  new Map([
    [
      'oidc',
      'A Worker has no single sign-on, because its bundle leaves out the OpenID Connect client. Put Cloudflare Access in front of it.',
    ],
  ]),
);

export function readWorkerOptions(given: WorkerOptions): WorkerSettings {
  const { limits, ...options } = validate(optionsSchema, given, 'Worker options');
  const plan = PLANS[options.plan];
  const { queries = plan.queries, subrequests = plan.subrequests, jobs = plan.jobs, time = DEFAULT_TIME_MS } = limits;
  return { ...options, limits: { queries, subrequests, jobs, time } };
}
