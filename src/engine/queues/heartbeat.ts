import { deleteWorker, HEARTBEAT_MS, writeHeartbeat } from '../../store/queries/queues/workers.ts';
import type { Runtime } from '../runtime.ts';

/** Keeps this process in the list of live workers, for as long as it serves any queue. */
export class Heartbeat {
  /** While set, it writes no heartbeat. */
  silent = false;
  readonly #runtime: Runtime;
  readonly #id = `worker_${crypto.randomUUID().slice(-12)}`;
  #beatAt = -Infinity;
  /** The queues of the latest heartbeat, as one text. */
  #queueNames = '';

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Writes a heartbeat if one is due, or if the process serves other queues than before. */
  async beat(queues: string[]): Promise<void> {
    if (this.silent) return;
    const { store, process } = this.#runtime;
    const now = store.now();
    // The absolute difference is used because the clock may have been set back.
    const isDue = Math.abs(now - this.#beatAt) >= HEARTBEAT_MS;
    const queueNames = queues.join('\n');
    if (queueNames === this.#queueNames && (!isDue || queues.length === 0)) return;
    const schemaQueues = queues.filter((queue) => this.#runtime.queues.settingsOf(queue).schema);
    await (queues.length === 0
      ? deleteWorker(store, this.#id)
      : writeHeartbeat(store, { id: this.#id, ...process, queues }, schemaQueues));
    this.#beatAt = now;
    this.#queueNames = queueNames;
  }

  /**
   * Removes this process from the list of workers. An error is ignored, because a worker without heartbeats soon stops
   * being listed anyway.
   */
  async leave(): Promise<void> {
    if (this.#queueNames !== '') await deleteWorker(this.#runtime.store, this.#id).catch(() => {});
  }
}
