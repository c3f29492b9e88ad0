import type { Comparison, Verdict } from './compare.ts';
import { canRun, type SystemName, systems } from './systems/catalog.ts';

interface Column {
  heading: string;
  cell(comparison: Comparison): string | undefined;
}

/** Three significant digits at least, and no fraction on a large figure. */
export function formatFigure(figure: number): string {
  return figure.toLocaleString('en-US', figure < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}

/** A Markdown table with a row for each workload, then a note for each figure that is missing or not comparable. */
export function formatTable(comparisons: Comparison[], names: SystemName[]): string {
  const columns: Column[] = [
    { heading: 'workload', cell: ({ workload, unit }) => `${workload} (${unit})` },
    ...names.filter((name) => comparisons.some(({ workload }) => canRun(name, workload))).map(figureColumn),
    { heading: 'best peer', cell: ({ bestPeer }) => bestPeer },
    ...names.filter((name) => systems[name].role === 'reprise').flatMap(verdictColumns),
  ];
  const table = formatRows(
    columns.map(({ heading }) => heading),
    comparisons.map((comparison) => columns.map(({ cell }) => cell(comparison) ?? '-')),
  );
  return [table, '', ...names.flatMap((name) => notes(name, comparisons))].join('\n');
}

/** A Markdown table whose columns line up. */
export function formatRows(headings: string[], rows: string[][]): string {
  const widths = headings.map((heading, index) =>
    Math.max(heading.length, ...rows.map((row) => row[index]?.length ?? 0)),
  );
  return [headings, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((cells) => `| ${cells.map((text, index) => text.padEnd(widths[index] ?? 0)).join(' | ')} |`)
    .join('\n');
}

function figureColumn(name: SystemName): Column {
  return {
    heading: name,
    cell({ results }) {
      const result = results.find(({ system }) => system === name);
      if (!result) return undefined;
      return systems[name].role === 'reference' ? `(${formatFigure(result.median)})` : formatFigure(result.median);
    },
  };
}

function verdictColumns(name: SystemName): Column[] {
  const column = (heading: string, format: (verdict: Verdict) => string): Column => ({
    heading,
    cell: ({ verdicts }) =>
      verdicts
        .filter(({ system }) => system === name)
        .map(format)
        .join('; ') || undefined,
  });
  return [
    column(`${name} ratio`, ({ ratio, against }) => `${ratio.toFixed(2)}× ${against}`),
    column('target', ({ target, met }) => `${target}× ${met ? 'met' : 'MISSED'}`),
  ];
}

function notes(name: SystemName, comparisons: Comparison[]): string[] {
  const { note, skips = {} } = systems[name];
  const skipped = comparisons.map(({ workload }) => workload).filter((workload) => skips[workload]);
  const byReason = Map.groupBy(skipped, (workload) => skips[workload]);
  return [
    ...(note ? [`${name}: ${note}.`] : []),
    ...[...byReason].map(([reason, list]) => `${name} has no figure for ${list.join(', ')}: ${reason}.`),
  ];
}
