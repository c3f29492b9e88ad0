import type { Comparison } from './compare.ts';
import { formatFigure } from './format-table.ts';
import { systems } from './systems/catalog.ts';

const WIDTH = 760;
const ROW = 17;
const BARS_FROM = 210;
const LONGEST_BAR = 470;

/** An SVG with a bar for each system on each workload that is a rate. Each workload has a scale of its own. */
export function chartOf(comparisons: readonly Comparison[]): string {
  const parts: string[] = [];
  let y = 12;
  for (const { workload, unit, results } of comparisons.filter(({ unit }) => unit !== 'ms')) {
    const shown = results.filter(({ system }) => ['reprise', 'peer'].includes(systems[system].role));
    const most = Math.max(...shown.map(({ median }) => median));
    parts.push(`<text x="12" y="${y + 11}" font-weight="bold">${workload}</text>`);
    parts.push(`<text x="12" y="${y + 11 + ROW}" fill="#57606a">${unit}</text>`);
    for (const { system, median } of shown.toSorted((a, b) => b.median - a.median)) {
      const length = Math.round((LONGEST_BAR * median) / most);
      const fill = systems[system].role === 'reprise' ? '#4f46e5' : '#9ca3af';
      parts.push(
        `<text x="${BARS_FROM - 8}" y="${y + 11}" text-anchor="end">${system}</text>`,
        `<rect x="${BARS_FROM}" y="${y}" width="${length}" height="${ROW - 3}" fill="${fill}"/>`,
        `<text x="${BARS_FROM + length + 6}" y="${y + 11}">${formatFigure(median)}</text>`,
      );
      y += ROW;
    }
    y += ROW;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    '<title>The throughput of Reprise and its peers</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    '</svg>\n',
  ].join('\n');
}
