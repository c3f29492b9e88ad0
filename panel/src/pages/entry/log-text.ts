import { formatDuration } from '../../ui/format.ts';

/** An attempt's log, with each line's time since the attempt started. */
export function logText(logs: readonly { offset_ms: number; message: string }[]): string {
  return logs.map((line) => `+${formatDuration(line.offset_ms)}  ${line.message}`).join('\n');
}
