import { reasonOfWriteError, writeStandard } from './write-standard.ts';

/** How much of the log may wait in memory for a slow reader. */
const MOST_WAITING_BYTES = 8 * 1024 * 1024;

/** Where the log goes: standard error. A line that cannot be written is dropped and counted, so that work goes on. */
export class LogOutput {
  readonly #onRecovered: (lost: number, reason: string) => void;
  #lost = 0;
  #reason = '';

  /** `onRecovered` is called when a line is written after some were lost. */
  constructor(onRecovered: (lost: number, reason: string) => void) {
    this.#onRecovered = onRecovered;
  }

  write(line: string): void {
    // Once lines are lost, the reader must catch up fully. Otherwise every other line would report a loss.
    if (process.stderr.writableLength > (this.#lost > 0 ? 0 : MOST_WAITING_BYTES)) {
      this.#lose('its reader is not keeping up');
      return;
    }
    const followsLoss = this.#lost > 0;
    // Start with a line break, because the write that failed may have left an incomplete line.
    writeStandard(process.stderr, followsLoss ? `\n${line}` : line, (error) => {
      if (error) this.#lose(reasonOfWriteError(error));
      else if (followsLoss) this.#recover();
    });
  }

  #lose(reason: string): void {
    if (this.#lost++ > 0) return;
    this.#reason = reason;
    const notice = `Cannot write the log: ${reason}. Work goes on, and log lines are lost until this is fixed.\n`;
    writeStandard(process.stdout, notice, () => {});
  }

  #recover(): void {
    const lost = this.#lost;
    this.#lost = 0;
    if (lost > 0) this.#onRecovered(lost, this.#reason);
  }
}
