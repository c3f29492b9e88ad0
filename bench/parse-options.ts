import { parseArgs } from 'node:util';
import { type SystemName, systems } from './systems/catalog.ts';
import { type WorkloadName, workloads } from './workloads/catalog.ts';

export interface Options {
  workloads: WorkloadName[];
  systems: SystemName[];
  jobs: number;
  rounds: number;
  json: string | undefined;
  cpuProf: string | undefined;
}

const USAGE = `Usage: npm run bench -- [options]

  --workloads A,B  ${Object.keys(workloads).join(', ')} (default: all)
  --systems A,B    ${Object.keys(systems).join(', ')} (default: all)
  --jobs N         jobs in each run (default: 50000)
  --rounds N       runs to take the median of (default: 3)
  --json FILE      also write every figure to FILE
  --cpu-prof DIR   write CPU profiles of each run under DIR
  --smoke          100 jobs, one round: shows that everything runs, not how fast`;

/** Reads the command line. Prints the usage and exits on `--help`. */
export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      workloads: { type: 'string' },
      systems: { type: 'string' },
      jobs: { type: 'string' },
      rounds: { type: 'string' },
      json: { type: 'string' },
      'cpu-prof': { type: 'string' },
      smoke: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  return {
    workloads: parseNames('--workloads', values.workloads, workloads),
    systems: parseNames('--systems', values.systems, systems),
    jobs: parseCount('--jobs', values.jobs ?? (values.smoke ? '100' : '50000')),
    rounds: parseCount('--rounds', values.rounds ?? (values.smoke ? '1' : '3')),
    json: values.json,
    cpuProf: values['cpu-prof'],
  };
}

function parseNames<Name extends string>(
  flag: string,
  list: string | undefined,
  catalog: Record<Name, unknown>,
): Name[] {
  const known = Object.keys(catalog) as Name[];
  const wanted = list?.split(',').map((name) => name.trim()) ?? known;
  const unknown = wanted.find((name) => !Object.hasOwn(catalog, name));
  if (unknown !== undefined) throw new Error(`${flag} has no "${unknown}". Choose from: ${known.join(', ')}.`);
  return known.filter((name) => wanted.includes(name));
}

function parseCount(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${flag} must be a whole number above 0, not "${text}".`);
  return Number(text);
}
