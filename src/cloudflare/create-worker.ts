import { answerRequest } from './answer-request.ts';
import { invoke } from './invocation.ts';
import { type RunReport, ScheduledRun } from './scheduled-run.ts';
import { readWorkerOptions, type WorkerOptions, type WorkerReprise } from './worker-options.ts';

/** A Worker's handlers. Export it as the default, or call them from your own. */
export interface RepriseWorker<Env> {
  /** Serves the API and the panel. */
  fetch(request: Request, env: Env, context?: { waitUntil(promise: Promise<unknown>): void }): Promise<Response>;
  /** The handler for a cron trigger. It calls `tick`. */
  scheduled(controller: unknown, env: Env): Promise<void>;
  /** Does one round of what is due, within the limits of one invocation. */
  tick(env: Env): Promise<RunReport>;
  /** Opens an instance, passes it to `work`, and closes it. Use it to add jobs from your own handlers. */
  withReprise<Result>(env: Env, work: (reprise: WorkerReprise) => Promise<Result>): Promise<Result>;
}

/** Reprise as a Cloudflare Worker on D1. `optionsOf` is called in each invocation, with its bindings. */
export function createWorker<Env>(optionsOf: (env: Env) => WorkerOptions): RepriseWorker<Env> {
  const tick = async (env: Env): Promise<RunReport> =>
    invoke(readWorkerOptions(optionsOf(env)), env, (invocation) => new ScheduledRun(invocation).run());
  return {
    fetch(request, env, context) {
      const answer = answerRequest(request, env, () => readWorkerOptions(optionsOf(env)));
      // Cloudflare cancels a request when its client disconnects. `waitUntil` lets an action that has started finish.
      context?.waitUntil(answer);
      return answer;
    },
    scheduled: async (_, env) => void (await tick(env)),
    tick,
    withReprise: async (env, work) => invoke(readWorkerOptions(optionsOf(env)), env, ({ reprise }) => work(reprise)),
  };
}
