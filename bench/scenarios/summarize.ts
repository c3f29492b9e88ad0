import { formatFigure, formatRows } from '../format-table.ts';
import { median } from '../median.ts';
import { type SystemName, systems } from '../systems/catalog.ts';
import { type Figures, type Finding, type ScenarioName, scenarios } from './catalog.ts';

/** The figures of one run. */
export interface Observation {
  system: SystemName;
  scenario: ScenarioName;
  figures: Figures;
}

export interface Summary {
  scenario: ScenarioName;
  jobs: number;
  results: { system: SystemName; medians: Figures; rounds: Figures[]; findings: Finding[] }[];
}

/** Takes each system's median of each figure, and compares Reprise's with the scenario's targets. */
export function summarize(scenario: ScenarioName, jobs: number, observations: Observation[]): Summary {
  const own = observations.filter((observation) => observation.scenario === scenario);
  const measured = [...Map.groupBy(own, ({ system }) => system)].map(([system, runs]) => {
    const rounds = runs.map(({ figures }) => figures);
    const medianOf = (name: string): number => median(rounds.map((figures) => figures[name] ?? Number.NaN));
    const medians = Object.fromEntries(Object.keys(rounds[0] ?? {}).map((name) => [name, medianOf(name)]));
    return { system, rounds, medians };
  });
  const peer = measured.find(({ system }) => systems[system].role === 'peer');
  const results = measured.map((result) => ({
    ...result,
    findings: result === peer ? [] : scenarios[scenario].judge(result.medians, peer?.medians),
  }));
  return { scenario, jobs, results };
}

/** A Markdown table with a row for each system. */
export function formatSummary({ scenario, jobs, results }: Summary): string {
  const names = [...new Set(results.flatMap(({ medians }) => Object.keys(medians)))];
  const headings = [`${scenario}, ${formatFigure(jobs)} jobs`, ...names, 'targets'];
  const rows = results.map(({ system, medians, findings }) => [
    system,
    ...names.map((name) => (medians[name] === undefined ? '-' : formatFigure(medians[name]))),
    findings.map(({ target, met }) => `${target} ${met ? 'met' : 'MISSED'}`).join('; ') || '-',
  ]);
  return formatRows(headings, rows);
}
