import type { Handler, Job, Middleware } from '../../core/jobs/job.ts';
import { isChannelQueue } from '../../core/notifications/channel-queue.ts';

/** The attempt that the middleware wraps. */
interface Attempt {
  readonly job: { readonly queue: string };
  readonly finished: boolean;
}

/** The functions that wrap every attempt of one instance. The first one added is the outermost. */
export class MiddlewareStack {
  /** Each is in an object of its own, so that a function that was added twice is removed only once. */
  #layers: readonly { readonly middleware: Middleware }[] = [];

  /** Returns a function that removes the middleware again. */
  add(middleware: Middleware): () => void {
    const layer = { middleware };
    this.#layers = [...this.#layers, layer];
    return () => {
      this.#layers = this.#layers.filter((other) => other !== layer);
    };
  }

  /** Notifications are not wrapped, so that a broken middleware cannot stop the alert about the jobs that it fails. */
  wrap(handler: Handler, attempt: Attempt): Handler {
    if (this.#layers.length === 0 || isChannelQueue(attempt.job.queue)) return handler;
    return this.#layers.reduceRight<Handler>(
      (inner, { middleware }) =>
        (job) =>
          callMiddleware(middleware, inner, job, attempt),
      handler,
    );
  }
}

/**
 * A middleware that returns nothing leaves the outcome to the handler. So a forgotten `return`, `await` or `throw`
 * cannot turn a failed or unfinished attempt into a success.
 */
async function callMiddleware(middleware: Middleware, inner: Handler, job: Job, attempt: Attempt): Promise<unknown> {
  let outcome: Promise<unknown> | undefined;
  const runInner = async (): Promise<unknown> => {
    // The middleware took so long that the attempt was given up, and another worker may be running the job by now.
    if (attempt.finished) throw job.signal.reason;
    return inner(job);
  };
  const returned = await middleware(job, () => {
    if (outcome) throw new Error('A middleware called next() twice in one attempt.');
    outcome = runInner();
    outcome.catch(() => {});
    return outcome;
  });
  if (returned !== undefined) return returned;
  if (outcome) return outcome;
  throw new Error('A middleware did not call next(), so the job was not run. To skip a job, return a value.');
}
