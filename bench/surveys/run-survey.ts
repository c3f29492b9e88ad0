import type { Options } from '../parse-options.ts';
import type { Probe } from '../probes/catalog.ts';
import { runScript } from '../run-in-child.ts';
import type { Databases } from '../servers/databases.ts';
import { type SystemName, systems } from '../systems/catalog.ts';
import { surveys } from './catalog.ts';
import { formatCells, type Row, type SurveyResult } from './rows.ts';

/** Runs a survey on one store, and reports each row as soon as it is measured. */
export async function runSurvey(
  { name: survey, jobs }: Options['surveys'][number],
  system: SystemName,
  { options, databases, signal }: { options: Options; databases: Databases; signal: AbortSignal },
): Promise<SurveyResult> {
  const { rounds, smoke, parts, cpuProf: profileFolder } = options;
  let probes = 0;
  const probe: Probe = (name, ...args) =>
    runScript(
      'probes/child.ts',
      { name, args },
      {
        name: `${system}-${survey}-${++probes}-${name}`,
        timeout: 300_000 + jobs,
        profileFolder,
        signal,
      },
    );
  const createDatabase = () => databases.create(systems[system].store);

  const rows: Row[] = [];
  const startedAt = performance.now();
  for await (const row of surveys[survey].measure({ jobs, rounds, smoke, parts, createDatabase, probe })) {
    rows.push(row);
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    console.error(`${survey}, ${system}, at ${seconds} s: ${formatCells(row).join(' | ')}`);
  }
  return { survey, system, jobs, rows };
}
