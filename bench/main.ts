import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { compare, type Sample } from './compare.ts';
import { formatFigure, formatTable } from './format-table.ts';
import { type Options, parseOptions } from './parse-options.ts';
import { runInChild } from './run-in-child.ts';
import { Databases } from './servers/databases.ts';
import { systems } from './systems/catalog.ts';
import { workloads } from './workloads/catalog.ts';

async function collectSamples(options: Options, signal: AbortSignal): Promise<Sample[]> {
  const samples: Sample[] = [];
  await using databases = new Databases();
  // A missing server should be reported now, not minutes into the run.
  for (const system of options.systems) await databases.prepare(systems[system].store);

  for (const workload of options.workloads) {
    const entrants = options.systems.filter((system) => !systems[system].skips?.[workload]);
    for (let round = 1; round <= options.rounds; round++) {
      // A different system goes first in each round, so that drift in the machine favours none.
      const first = (round - 1) % entrants.length;
      for (const system of [...entrants.slice(first), ...entrants.slice(0, first)]) {
        await using database = await databases.create(systems[system].store);
        const run = { system, workload, round, jobs: options.jobs, database: database.address };
        const figure = await runInChild(run, { profileFolder: options.cpuProf, signal });
        samples.push({ system, workload, figure });
        console.error(`${workload}, round ${round}, ${system}: ${formatFigure(figure)} ${workloads[workload].unit}`);
      }
    }
  }
  return samples;
}

function report(options: Options, samples: Sample[]): void {
  const { jobs, rounds } = options;
  const machine = { node: process.version, cores: cpus().length, cpu: cpus()[0]?.model };
  const comparisons = options.workloads.map((workload) => compare(workload, samples));
  console.log(
    `\n${formatFigure(jobs)} jobs, median of ${rounds}; Node ${machine.node}, ${machine.cores} × ${machine.cpu}`,
  );
  console.log(`\n${formatTable(comparisons, options.systems)}`);
  if (options.json) writeFileSync(options.json, `${JSON.stringify({ machine, jobs, rounds, comparisons }, null, 2)}\n`);
}

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());

try {
  const options = parseOptions(process.argv.slice(2));
  report(options, await collectSamples(options, interruption.signal));
} catch (error) {
  const { aborted } = interruption.signal;
  if (aborted) console.error('Interrupted.');
  else console.error(error instanceof Error && !(error instanceof SuppressedError) ? error.message : error);
  process.exitCode = aborted ? 130 : 1;
}
