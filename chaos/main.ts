import { Command } from 'commander';
import { BRIDGE_PROMISE, runBridge } from './bridge/run-bridge.ts';
import { CHECKS } from './check/check.ts';
import { forEachStore, number, printFigures, printVerdict, row, storeOption, wholeNumber } from './command-line.ts';
import { runDrills } from './drills/run-drills.ts';
import { type ChaosOptions, type Report, runChaos } from './run-chaos.ts';

const PROGRESS_SECONDS = 10;

const flags = new Command('npm run chaos --')
  .description(
    'Puts real Reprise processes through seeded faults, and checks that nothing was lost and that recovery is quick.',
  )
  .addOption(storeOption)
  .option('--jobs <count>', 'jobs to have acknowledged', wholeNumber(1000), 10_000)
  .option('--workers <count>', 'worker processes', wholeNumber(1), 4)
  .option('--faults <count>', 'faults, spread evenly over the jobs', wholeNumber(0), 8)
  .option('--bridge-faults <count>', 'faults of the RabbitMQ bridge; 0 leaves it out', wholeNumber(0), 4)
  .option('--seed <number>', 'decides the payloads, the faults and what operators do', wholeNumber(0), 1)
  .option('--no-mount', "fill SQLite's disk by a file-size limit even where a file system could be mounted")
  .parse()
  .opts<Omit<ChaosOptions, 'store'> & Partial<ChaosOptions> & { bridgeFaults: number }>();

const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

function print({ description, timings, checkMs, figures, violations, keptIn }: Report): void {
  row('Store', description);
  if (timings) {
    const { faultsMs, drainMs } = timings;
    row('Time', `${seconds(faultsMs)} under faults, ${seconds(drainMs)} to drain, ${seconds(checkMs)} to check`);
  }
  printFigures(figures);
  for (const [name, promise] of Object.entries(CHECKS)) {
    printVerdict(
      promise,
      violations.flatMap(({ check, message }) => (check === name ? [message] : [])),
    );
  }
  if (keptIn) console.log(`The ledgers, the logs and all violations are in ${keptIn}`);
}

async function bridgePasses(store: ChaosOptions['store'], signal: AbortSignal): Promise<boolean> {
  if (flags.bridgeFaults === 0) return true;
  const { figures, problems, keptIn } = await runBridge({ ...flags, store, signal });
  printFigures({ Bridge: figures });
  printVerdict(BRIDGE_PROMISE, problems);
  if (keptIn) console.log(`The logs and all violations are in ${keptIn}`);
  return problems.length === 0;
}

await forEachStore(flags.store, async (store, signal) => {
  const { jobs, workers, faults, seed } = flags;
  console.log(`${store}: ${number(jobs)} jobs, ${workers} workers, ${faults} faults, seed ${seed}`);
  let ticks = 0;
  const report = await runChaos({
    ...flags,
    store,
    signal,
    onProgress({ acknowledged, reached, faults }) {
      if (++ticks % PROGRESS_SECONDS > 0) return;
      console.error(`  ${ticks} s: ${number(acknowledged)} added, ${number(reached)} reached, ${faults} faults`);
    },
  });
  print(report);
  const drills = await runDrills({ ...flags, store, signal });
  for (const { drill, tookMs, problems } of drills)
    printVerdict(`${drill.promise}: ${seconds(tookMs)} of at most ${seconds(drill.boundMs)}`, problems);
  const bridgePassed = await bridgePasses(store, signal);
  return bridgePassed && report.violations.length === 0 && drills.every(({ problems }) => problems.length === 0);
});
