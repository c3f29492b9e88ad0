const AFTER_FAULT_MS = 1000;

/** A background task that runs again and again, never twice at once. Each run returns the wait before the next. */
export class PeriodicTask {
  readonly #task: () => Promise<number>;
  readonly #report: (error: unknown) => void;
  #timer: NodeJS.Timeout | undefined;
  #nextAt = Infinity;
  #running: Promise<void> | null = null;
  #started = false;
  #keepsAlive = false;
  /** Whether the latest run threw. */
  failing = false;

  constructor(task: () => Promise<number>, report: (error: unknown) => void) {
    this.#task = task;
    this.#report = report;
  }

  /** Starts the task. With `keepsAlive`, its timer stops the process from exiting between runs. */
  start({ keepsAlive = false, afterMs = 0 } = {}): void {
    this.#started = true;
    this.#keepsAlive = keepsAlive;
    this.runWithin(afterMs);
  }

  /** Makes the next run start within `ms`, unless it is already planned sooner. */
  runWithin(ms: number): void {
    const at = performance.now() + ms;
    if (!this.#started || at >= this.#nextAt) return;
    this.#nextAt = at;
    if (!this.#running) this.#arm();
  }

  async stop(): Promise<void> {
    this.#started = false;
    this.#nextAt = Infinity;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #arm(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(
      () => {
        this.#nextAt = Infinity;
        this.#running = this.#run();
      },
      Math.max(0, Math.ceil(this.#nextAt - performance.now())),
    );
    if (!this.#keepsAlive) this.#timer.unref();
  }

  async #run(): Promise<void> {
    let waitMs = AFTER_FAULT_MS;
    try {
      waitMs = await this.#task();
      this.failing = false;
    } catch (error) {
      // Only the first of several failures in a row is reported, so that an outage does not fill the log.
      if (!this.failing) this.#report(error);
      this.failing = true;
    }
    this.#running = null;
    this.#nextAt = Math.min(this.#nextAt, performance.now() + waitMs);
    if (this.#started) this.#arm();
    else this.#nextAt = Infinity;
  }
}
