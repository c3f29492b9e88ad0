import { Command, InvalidArgumentError, Option } from 'commander';
import { CHECKS } from './check/check.ts';
import { type ChaosOptions, type Report, runChaos } from './run-chaos.ts';

const STORES = ['sqlite', 'postgres'] as const;
const SHOWN_VIOLATIONS = 5;
const PROGRESS_SECONDS = 10;

const wholeNumber = (least: number) => (text: string) => {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
};

const flags = new Command('npm run chaos --')
  .description('Puts real Reprise processes through seeded faults, and checks that nothing was lost.')
  .addOption(new Option('--store <name>', 'the store to test (default: each in turn)').choices(STORES))
  .option('--jobs <count>', 'jobs to have acknowledged', wholeNumber(1000), 10_000)
  .option('--workers <count>', 'worker processes', wholeNumber(1), 4)
  .option('--faults <count>', 'faults, spread evenly over the jobs', wholeNumber(0), 8)
  .option('--seed <number>', 'decides the payloads, the faults and what operators do', wholeNumber(0), 1)
  .option('--no-mount', "fill SQLite's disk by a file-size limit even where a file system could be mounted")
  .parse()
  .opts<Omit<ChaosOptions, 'store'> & Partial<ChaosOptions>>();

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());

const number = (value: number): string => value.toLocaleString('en-US');
const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

function print({ description, timings, checkMs, figures, violations, keptIn }: Report): void {
  const row = (heading: string, text: string): void => console.log(`  ${heading.padEnd(15)} ${text}`);
  row('Store', description);
  if (timings) {
    const { faultsMs, drainMs } = timings;
    row('Time', `${seconds(faultsMs)} under faults, ${seconds(drainMs)} to drain, ${seconds(checkMs)} to check`);
  }
  for (const [heading, counts] of Object.entries(figures)) {
    const parts = Object.entries(counts)
      .sort()
      .map(([label, count]) => `${label}: ${number(count)}`);
    row(heading, parts.join(', ') || 'none');
  }
  for (const [name, promise] of Object.entries(CHECKS)) {
    const found = violations.filter(({ check }) => check === name);
    row(found.length === 0 ? 'ok' : `FAILED (${number(found.length)})`, promise);
    for (const { message } of found.slice(0, SHOWN_VIOLATIONS)) row('', message);
  }
  if (keptIn) console.log(`The ledgers, the logs and all violations are in ${keptIn}`);
}

try {
  for (const store of flags.store ? [flags.store] : STORES) {
    const { jobs, workers, faults, seed } = flags;
    console.log(`${store}: ${number(jobs)} jobs, ${workers} workers, ${faults} faults, seed ${seed}`);
    let ticks = 0;
    const report = await runChaos({
      ...flags,
      store,
      signal: interruption.signal,
      onProgress({ acknowledged, reached, faults }) {
        if (++ticks % PROGRESS_SECONDS > 0) return;
        console.error(`  ${ticks} s: ${number(acknowledged)} added, ${number(reached)} reached, ${faults} faults`);
      },
    });
    print(report);
    if (report.violations.length > 0) process.exitCode = 1;
  }
} catch (error) {
  console.error(interruption.signal.aborted ? 'Interrupted.' : error);
  process.exitCode = interruption.signal.aborted ? 130 : 1;
}
