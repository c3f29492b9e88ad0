import { Presets, SingleBar } from 'cli-progress';

/** Shows how far a long task has come. */
interface ProgressBar {
  update(done: number, total: number, remark?: string): void;
  stop(): void;
}

/**
 * A bar on standard error. Where that is not a terminal, it prints a line every few seconds. A task whose pace is not
 * `steady` gets its latest remark in place of the time left.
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
