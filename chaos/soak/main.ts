import { Command } from 'commander';
import { forEachStore, number, printFigures, printVerdict, row, storeOption, wholeNumber } from '../command-line.ts';
import { GROW_BY_DESIGN, type Level } from './levels.ts';
import { runSoak, type SoakOptions, type SoakReport } from './run-soak.ts';

const flags = new Command('npm run soak --')
  .description(
    'Keeps real Reprise processes under a steady load, and checks that memory, the WAL and tables level off.',
  )
  .addOption(storeOption)
  .option('--minutes <count>', 'how long the load lasts', wholeNumber(1), 20)
  .option('--rate <count>', 'jobs added each second', wholeNumber(10), 200)
  .option('--seed <number>', 'decides the payloads and what operators do', wholeNumber(0), 1)
  .option('--keep', 'keep the samples, the ledgers and the logs even if all is well')
  .parse()
  .opts<Omit<SoakOptions, 'store'> & Partial<SoakOptions>>();

function describe({ kind, name, middle, last, verdict }: Level): string {
  const amount = (value: number): string =>
    (kind === 'rows' ? number(value) : `${number(value / 1024)} KiB`).padStart(13);
  const note = verdict === 'by design' ? `by design: ${GROW_BY_DESIGN[name]}` : verdict;
  return `${name.padEnd(24)}${amount(middle)}${amount(last)}  ${note}`;
}

function print({ description, work, levels, surprises, keptIn }: SoakReport): void {
  row('Store', description);
  printFigures({ Work: work });
  row('Means', `${'middle fifth'.padStart(37)}${'last fifth'.padStart(13)}`);
  for (const level of levels.toSorted((a, b) => a.name.localeCompare(b.name))) row(level.kind, describe(level));
  const growing = levels.filter(({ verdict }) => verdict === 'grows');
  printVerdict('Memory, the WAL and the tables level off', growing.map(describe));
  printVerdict('No crash, backlog or unexpected error', surprises);
  if (keptIn) console.log(`The samples, the ledgers and the logs are in ${keptIn}`);
}

await forEachStore(flags.store, async (store, signal) => {
  console.log(`${store}: ${flags.minutes} min, ${number(flags.rate)} jobs a second, seed ${flags.seed}`);
  let told = 0;
  const report = await runSoak({
    ...flags,
    store,
    signal,
    onSample({ at, readings }) {
      if (at * flags.minutes < told + 1) return;
      const memory = readings.flatMap(({ kind, value }) => (kind === 'memory' ? [number(value / 2 ** 20)] : []));
      console.error(`  ${++told} min: the processes hold ${memory.join(', ')} MiB`);
    },
  });
  print(report);
  return report.passed;
});
