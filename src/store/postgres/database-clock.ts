/**
 * An estimate of the database's clock. It is this process's monotonic clock plus an offset, which each transaction
 * corrects. So a wrong clock on this host has no effect after the first transaction.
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
