import { formatFigure, formatRows } from '../format-table.ts';
import type { SystemName } from '../systems/catalog.ts';

/** Every bound that is given must hold. */
export interface Target {
  /** Bounds on the figure divided by its baseline. */
  leastRatio?: number;
  mostRatio?: number;
  /** A bound on the figure itself. */
  most?: number;
}

/**
 * A figure measured under load or at the larger size, and its baseline, measured without load or at the smaller size.
 */
export interface Row {
  measure: string;
  unit: string;
  baseline?: number;
  figure: number;
  target: Target;
}

/** One survey on one store. */
export interface SurveyResult {
  survey: string;
  system: SystemName;
  jobs: number;
  rows: Row[];
}

/** Ten times the work may take 15 times as long: linear growth, plus 50% for noise. */
export const LINEAR: Target = { mostRatio: 15 };

/** Ten times the entries in no more than twice the time. */
export const FLAT: Target = { mostRatio: 2 };

/** A row for each figure, beside the baseline of the same name. */
export function pairRows(
  baselines: Record<string, number>,
  figures: Record<string, number>,
  unit: string,
  target: Target,
): Row[] {
  return Object.entries(figures).map(([measure, figure]) => ({
    measure,
    unit,
    baseline: baselines[measure],
    figure,
    target,
  }));
}

/** A Markdown table with a row for each measure. */
export function formatSurveyResult({ survey, system, jobs, rows }: SurveyResult): string {
  const headings = [`${survey}, ${formatFigure(jobs)} jobs, ${system}`, 'baseline', 'figure', 'ratio', 'target'];
  return formatRows(headings, rows.map(formatCells));
}

export function formatCells({ measure, unit, baseline, figure, target }: Row): string[] {
  const { leastRatio, mostRatio, most } = target;
  const ratio = figure / (baseline ?? Number.NaN);
  const verdict = (bound: string, met: boolean): string => `${bound} ${met ? 'met' : 'MISSED'}`;
  const verdicts = [
    leastRatio && verdict(`at least ${leastRatio}×`, ratio >= leastRatio),
    mostRatio && verdict(`at most ${mostRatio}×`, ratio <= mostRatio),
    most && verdict(`at most ${most} ${unit}`, figure <= most),
  ];
  return [
    `${measure} (${unit})`,
    baseline === undefined ? '-' : formatFigure(baseline),
    formatFigure(figure),
    baseline === undefined ? '-' : `${ratio.toFixed(2)}×`,
    verdicts.filter(Boolean).join('; ') || '-',
  ];
}
