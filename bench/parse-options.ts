import { parseArgs } from 'node:util';
import { isScenario, type ScenarioName, scenarios } from './scenarios/catalog.ts';
import { isSurvey, PARTS, type Part, type SurveyName, surveys } from './surveys/catalog.ts';
import { type SystemName, systems } from './systems/catalog.ts';
import { type WorkloadName, workloads } from './workloads/catalog.ts';

export interface Options {
  workloads: WorkloadName[];
  /** Each item is paired with the number of jobs to run it with. */
  scenarios: { name: ScenarioName; jobs: number }[];
  surveys: { name: SurveyName; jobs: number }[];
  parts: Part[];
  systems: SystemName[];
  smoke: boolean;
  jobs: number;
  rounds: number;
  json: string | undefined;
  chart: string | undefined;
  cpuProf: string | undefined;
}

const measures = { ...workloads, ...scenarios };

const USAGE = `Usage: npm run bench -- [options]

  --workloads A,B  ${Object.keys(measures).join(', ')} (default: all)
                   and, only when named: ${Object.keys(surveys).join(', ')}
  --parts A,B      of growth: ${surveys.growth.parts.join(', ')}
                   of interfaces: ${surveys.interfaces.parts.join(', ')} (default: all)
  --systems A,B    ${Object.keys(systems).join(', ')} (default: all)
  --jobs N         jobs in each run (default: 50000; outage, rate-limit, triage, bridge, growth and interfaces have their own)
  --rounds N       runs to take the median of (default: 3; of growth and interfaces, only the part "rates" has rounds)
  --json FILE      also write every figure to FILE
  --chart FILE     also draw the rates in FILE, as SVG
  --cpu-prof DIR   write CPU profiles of each run under DIR
  --smoke          100 jobs or fewer, one round: shows that everything runs, not how fast`;

/** Reads the command line. Prints the usage and exits on `--help`. */
export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      workloads: { type: 'string' },
      parts: { type: 'string' },
      systems: { type: 'string' },
      jobs: { type: 'string' },
      rounds: { type: 'string' },
      json: { type: 'string' },
      chart: { type: 'string' },
      'cpu-prof': { type: 'string' },
      smoke: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  const smoke = values.smoke ?? false;
  const names = parseNames(
    '--workloads',
    values.workloads ?? Object.keys(measures).join(),
    keysOf({ ...measures, ...surveys }),
  );
  const size = smoke ? 'smoke' : 'full';
  const jobs = values.jobs === undefined ? undefined : parseCount('--jobs', values.jobs);
  return {
    workloads: names.filter((name): name is WorkloadName => Object.hasOwn(workloads, name)),
    scenarios: names.filter(isScenario).map((name) => ({ name, jobs: jobs ?? scenarios[name].jobs[size] })),
    surveys: names.filter(isSurvey).map((name) => ({ name, jobs: jobs ?? surveys[name].jobs[size] })),
    parts: parseNames('--parts', values.parts, PARTS),
    smoke,
    systems: parseNames('--systems', values.systems, keysOf(systems)),
    jobs: jobs ?? (smoke ? 100 : 50_000),
    rounds: parseCount('--rounds', values.rounds ?? (smoke ? '1' : '3')),
    json: values.json,
    chart: values.chart,
    cpuProf: values['cpu-prof'],
  };
}

function keysOf<Name extends string>(catalog: Record<Name, unknown>): Name[] {
  return Object.keys(catalog) as Name[];
}

function parseNames<Name extends string>(flag: string, list: string | undefined, known: Name[]): Name[] {
  const wanted = list?.split(',').map((name) => name.trim()) ?? known;
  const unknown = wanted.find((name) => !known.includes(name as Name));
  if (unknown !== undefined) throw new Error(`${flag} has no "${unknown}". Choose from: ${known.join(', ')}.`);
  return known.filter((name) => wanted.includes(name));
}

function parseCount(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${flag} must be a whole number above 0, not "${text}".`);
  return Number(text);
}
