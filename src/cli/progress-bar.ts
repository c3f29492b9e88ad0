import { Presets, SingleBar } from 'cli-progress';

/** Shows how far a long task has come. */
export interface ProgressBar {
  update(done: number, total: number): void;
  stop(): void;
}

/** A bar on standard error. Where that is not a terminal, it prints a line every few seconds. */
export function progressBar(unit: string): ProgressBar {
  const format = `{bar} {percentage}%  {value}/{total} ${unit}  {eta_formatted} left`;
  const bar = new SingleBar(
    { format, noTTYOutput: true, notTTYSchedule: 5000, linewrap: true, barsize: 30 },
    Presets.shades_classic,
  );
  return {
    update(done, total) {
      if (!bar.isActive) bar.start(total, done);
      bar.setTotal(total);
      bar.update(done);
    },
    stop: () => bar.stop(),
  };
}
