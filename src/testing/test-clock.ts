import { type Duration, duration } from '../core/duration.ts';
import { validate } from '../core/validate.ts';

/** A database clock that moves only when it is told to. Several test instances can share one. */
export class TestClock {
  #now: number;

  constructor(start: Date = new Date()) {
    this.#now = start.getTime();
  }

  /** In epoch milliseconds. */
  readonly now = (): number => this.#now;

  /** Moves the clock forward without running any job, as if every process had been stopped for that long. */
  skip(by: Duration): void {
    this.#now += validate(duration, by, 'duration');
  }

  /** Moves back, as when a clock that was fast is corrected. */
  setBack(by: Duration): void {
    this.#now -= validate(duration, by, 'duration');
  }
}
