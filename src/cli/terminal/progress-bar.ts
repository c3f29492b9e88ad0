import { Presets, SingleBar } from 'cli-progress';

/** Shows how far a long task has come. */
interface ProgressBar {
  update(done: number, total: number, remark?: string): void;
  stop(): void;
}

/**
 * A progress bar on standard error. If that is not a terminal, it prints a line every few seconds. With `steady:
 * false`, the time left cannot be estimated, so the bar shows the latest remark instead.
 */
export function progressBar(unit: string, { steady = true } = {}): ProgressBar {
  const format = `{bar} {percentage}%  {value}/{total} ${unit}  ${steady ? '{eta_formatted} left' : '{remark}'}`;
  const bar = new SingleBar(
    { format, noTTYOutput: true, notTTYSchedule: 5000, linewrap: true, barsize: 20 },
    Presets.shades_classic,
  );
  return {
    update(done, total, remark = '') {
      if (!bar.isActive) bar.start(total, done, { remark });
      bar.setTotal(total);
      bar.update(done, { remark });
    },
    stop: () => bar.stop(),
  };
}
