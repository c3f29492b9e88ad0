import type { Site } from './catalog.ts';
import type { Row } from './rows.ts';

export const FEATURES = [
  'payloads',
  'handlers',
  'signed',
  'http',
  'actions',
  'transfer',
  'schedules',
  'cli',
  'panel',
] as const;

export type FeatureName = (typeof FEATURES)[number];

/** Times each feature at a usual size (the baseline) and at ten times that. */
export async function* surveyInterfaces({ jobs, parts, createDatabase, probe }: Site): AsyncIterable<Row> {
  for (const feature of FEATURES.filter((name) => parts.includes(name))) {
    await using warmUp = await createDatabase();
    await using usual = await createDatabase();
    await using tenfold = await createDatabase();
    yield* await probe('timeFeature', feature, jobs, [warmUp.address, usual.address, tenfold.address]);
  }
}
