/**
 * The database's clock, followed from this process. It runs on the monotonic clock, so the host's own time, right
 * or wrong, plays no part, and every transaction corrects it.
 */
export class DatabaseClock {
  #offset: number | null = null;

  readonly now = (): number => Math.floor(performance.now() + (this.#offset ?? performance.timeOrigin));

  /** The database read `time` at some moment between two readings of `performance.now()`. */
  observe(time: number, sentAt: number, receivedAt: number): void {
    const [least, most] = [time - receivedAt, time - sentAt];
    this.#offset = Math.min(Math.max(this.#offset ?? most, least), most);
  }
}
