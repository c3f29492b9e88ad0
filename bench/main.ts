import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { chartOf } from './chart.ts';
import { compare, type Sample } from './compare.ts';
import { formatFigure, formatTable } from './format-table.ts';
import { type Options, parseOptions } from './parse-options.ts';
import { type Run, runInChild } from './run-in-child.ts';
import { type Figures, isScenario, scenarios } from './scenarios/catalog.ts';
import { formatSummary, type Observation, summarize } from './scenarios/summarize.ts';
import { Databases } from './servers/databases.ts';
import { formatSurveyResult, type SurveyResult } from './surveys/rows.ts';
import { runSurvey } from './surveys/run-survey.ts';
import { canRun, type SystemName, systems } from './systems/catalog.ts';
import { type WorkloadName, workloads } from './workloads/catalog.ts';

interface Collected {
  samples: Sample[];
  observations: Observation[];
  surveyResults: SurveyResult[];
}

function jobsOf(workload: WorkloadName, { jobs }: Options): number {
  return Math.ceil(jobs * (workloads[workload].scale ?? 1));
}

async function collect(options: Options, signal: AbortSignal): Promise<Collected> {
  const collected: Collected = { samples: [], observations: [], surveyResults: [] };
  await using databases = new Databases();
  // A missing server should be reported now, not minutes into the run.
  for (const system of options.systems) await databases.prepare(systems[system].store);

  async function* runRounds<Figure>(workload: Run['workload'], entrants: SystemName[], jobs: number) {
    for (let round = 1; round <= options.rounds; round++) {
      // A different system goes first in each round, so that drift in the machine favours none.
      const first = (round - 1) % entrants.length;
      for (const system of [...entrants.slice(first), ...entrants.slice(0, first)]) {
        const roundTripMs = isScenario(workload) ? 0 : workloads[workload].roundTripMs;
        await using database = await databases.create(systems[system].store, roundTripMs);
        const run = { system, workload, round, jobs, smoke: options.smoke, database: database.address };
        const figure = await runInChild<Figure>(run, { profileFolder: options.cpuProf, signal });
        yield { system, figure, label: `${workload}, round ${round}, ${system}` };
      }
    }
  }

  for (const workload of options.workloads) {
    const entrants = options.systems.filter((system) => canRun(system, workload));
    const jobs = jobsOf(workload, options);
    for await (const { system, figure, label } of runRounds<number>(workload, entrants, jobs)) {
      collected.samples.push({ system, workload, figure });
      console.error(`${label}: ${formatFigure(figure)} ${workloads[workload].unit}`);
    }
  }
  for (const { name, jobs } of options.scenarios) {
    const entrants = options.systems.filter((system) => scenarios[name].systems.includes(system));
    for await (const { system, figure, label } of runRounds<Figures>(name, entrants, jobs)) {
      collected.observations.push({ system, scenario: name, figures: figure });
      const parts = Object.entries(figure).map(([heading, value]) => `${formatFigure(value)} ${heading}`);
      console.error(`${label}: ${parts.join(', ')}`);
    }
  }
  for (const survey of options.surveys) {
    for (const system of options.systems.filter((name) => systems[name].role === 'reprise'))
      collected.surveyResults.push(await runSurvey(survey, system, { options, databases, signal }));
  }
  return collected;
}

function report(options: Options, { samples, observations, surveyResults }: Collected): void {
  const { jobs, rounds } = options;
  const machine = { node: process.version, cores: cpus().length, cpu: cpus()[0]?.model };
  const comparisons = options.workloads.map((workload) => compare(workload, samples));
  const summaries = options.scenarios
    .map((scenario) => summarize(scenario.name, scenario.jobs, observations))
    .filter(({ results }) => results.length > 0);
  const medians = comparisons.length + summaries.length > 0 ? `Median of ${rounds}; ` : '';
  console.log(`\n${medians}Node ${machine.node}, ${machine.cores} × ${machine.cpu}`);
  const otherSizes = options.workloads
    .filter((workload) => jobsOf(workload, options) !== jobs)
    .map((workload) => `; ${formatFigure(jobsOf(workload, options))} in ${workload}`);
  if (comparisons.length > 0)
    console.log(`\n${formatFigure(jobs)} jobs${otherSizes.join('')}\n\n${formatTable(comparisons, options.systems)}`);
  for (const summary of summaries) console.log(`\n${formatSummary(summary)}`);
  for (const result of surveyResults) console.log(`\n${formatSurveyResult(result)}`);
  const all = { machine, jobs, rounds, comparisons, summaries, sheets: surveyResults };
  if (options.chart) writeFileSync(options.chart, chartOf(comparisons));
  if (options.json) writeFileSync(options.json, `${JSON.stringify(all, null, 2)}\n`);
}

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());

try {
  const options = parseOptions(process.argv.slice(2));
  report(options, await collect(options, interruption.signal));
} catch (error) {
  const { aborted } = interruption.signal;
  if (aborted) console.error('Interrupted.');
  else console.error(error instanceof Error && !(error instanceof SuppressedError) ? error.message : error);
  process.exitCode = aborted ? 130 : 1;
}
