import type { z } from 'zod';
import { type Duration, duration } from '../core/duration.ts';
import { strict, validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';

/** The options of a call that waits for running jobs before it interrupts them. */
export const graceOptionsSchema: z.ZodType<{ grace: number }> = strict({ grace: duration.default(25_000) });

/** A handler that is running one queue's jobs in this process. */
export class Worker {
  readonly queue: string;
  readonly #engine: Engine;
  #stopping: Promise<void> | null = null;

  constructor(queue: string, engine: Engine) {
    this.queue = queue;
    this.#engine = engine;
  }

  /**
   * Starts no more jobs, gives the running ones `grace` (25s) to finish, and releases the rest with no attempt used.
   * The queue may be declared and worked again as soon as this is called.
   */
  async stop(options: { grace?: Duration | undefined } = {}): Promise<void> {
    const { grace } = validate(graceOptionsSchema, options, 'stop options');
    this.#stopping ??= this.#engine.removeWorker(this.queue, grace);
    return this.#stopping;
  }
}
