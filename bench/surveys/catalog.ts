import type { Probe } from '../probes/catalog.ts';
import type { Database } from '../servers/databases.ts';
import { GROWTH_PARTS, surveyGrowth } from './growth.ts';
import { FEATURES, surveyInterfaces } from './interfaces.ts';
import type { Row } from './rows.ts';

/** What a survey is given, for one store. */
export interface Site {
  jobs: number;
  rounds: number;
  /** Whether to cut every wait short. */
  smoke: boolean;
  parts: Part[];
  createDatabase(): Promise<Database>;
  probe: Probe;
}

/** A survey compares Reprise with itself at two sizes. It takes minutes, so it runs only when it is named. */
export interface Survey {
  parts: readonly Part[];
  /** The number of jobs, unless `--jobs` gives another. */
  jobs: { full: number; smoke: number };
  measure(site: Site): AsyncIterable<Row>;
}

export const PARTS = [...new Set([...GROWTH_PARTS, ...FEATURES])];

export type Part = (typeof PARTS)[number];

const catalog = {
  growth: { parts: GROWTH_PARTS, jobs: { full: 1_000_000, smoke: 4000 }, measure: surveyGrowth },
  interfaces: { parts: FEATURES, jobs: { full: 5000, smoke: 100 }, measure: surveyInterfaces },
} satisfies Record<string, Survey>;

export type SurveyName = keyof typeof catalog;

export const surveys: Record<SurveyName, Survey> = catalog;

export function isSurvey(name: string): name is SurveyName {
  return Object.hasOwn(surveys, name);
}
