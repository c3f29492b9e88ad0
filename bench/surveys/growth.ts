import assert from 'node:assert/strict';
import { formatFigure } from '../format-table.ts';
import { median } from '../median.ts';
import type { Site } from './catalog.ts';
import { FLAT, LINEAR, pairRows, type Row } from './rows.ts';

export const GROWTH_PARTS = ['idle', 'memory', 'reads', 'panel', 'export', 'live', 'rates'] as const;

const MEMORY = { mostRatio: 1.5 };

/** The rows of the Growth targets. A baseline is taken at a tenth of `jobs`, on an empty store, or when all is quiet. */
export async function* surveyGrowth(site: Site): AsyncIterable<Row> {
  const { jobs, parts, probe } = site;
  if (parts.includes('idle')) {
    await using database = await site.createDatabase();
    const figure = await probe('idle', database.address, site.smoke ? 500 : 30_000);
    yield { measure: 'idle with 200 queues', unit: '% of a core', figure, target: { most: 1 } };
  }
  if (parts.includes('memory')) {
    const [baseline, figure] = [await drainMemory(site, Math.ceil(jobs / 10)), await drainMemory(site, jobs)];
    yield { measure: 'peak memory, draining', unit: 'MB', baseline, figure, target: MEMORY };
  }
  if (GROWTH_PARTS.some((part) => part !== 'idle' && part !== 'memory' && parts.includes(part))) yield* grow(site);
}

async function drainMemory(site: Site, jobs: number): Promise<number> {
  await using database = await site.createDatabase();
  return (await loadAndDrain(site, database.address, jobs, 0)).peakMegabytes;
}

/** Other processes do the counting, as reading the stats would add to the worker's memory. */
async function loadAndDrain({ probe }: Site, database: string, jobs: number, failures: number) {
  const before = await probe('countDone', database);
  await probe('load', database, jobs);
  const figures = await probe('drain', database, jobs, failures);
  assert.equal(await probe('countDone', database), before + jobs);
  return figures;
}

/** One database is measured at a tenth of `jobs` entries, at `jobs`, and with `jobs` dead letters and as many retries. */
async function* grow(site: Site): AsyncIterable<Row> {
  const { jobs, parts, probe } = site;
  await using database = await site.createDatabase();
  const { address } = database;
  const observe = async (entries: number) => {
    await probe('fill', address, entries);
    return {
      reads: parts.includes('reads') ? await probe('timeReads', address) : { flat: {}, filtered: {} },
      pages: parts.includes('panel') ? await probe('timePages', address) : {},
      exported: parts.includes('export') ? await probe('exportAll', address) : { memory: {}, time: {} },
    };
  };
  const small = await observe(Math.ceil(jobs / 10));
  const large = await observe(jobs);
  yield* pairRows(small.reads.flat, large.reads.flat, 'ms', FLAT);
  yield* pairRows(small.reads.filtered, large.reads.filtered, 'ms', { ...LINEAR, most: 200 });
  yield* pairRows(small.pages, large.pages, 'ms', FLAT);
  yield* pairRows(small.exported.memory, large.exported.memory, 'MB', MEMORY);
  yield* pairRows(small.exported.time, large.exported.time, 'ms', LINEAR);
  if (parts.includes('live')) yield* await probe('disturbLiveWork', address, site.smoke ? 500 : 12_000);
  if (parts.includes('rates')) yield* compareRates(site, address);
}

async function* compareRates(site: Site, full: string): AsyncIterable<Row> {
  const { jobs, rounds, probe } = site;
  await probe('topUp', full, jobs);
  const rateOn = async (database: string, failures: number): Promise<number> =>
    (await loadAndDrain(site, database, Math.min(jobs, 50_000), failures)).attemptsPerSecond;
  for (const [name, failures] of Object.entries({ drain: 0, storm: 2 })) {
    const baselines: number[] = [];
    const figures: number[] = [];
    for (let round = 1; round <= rounds; round++) {
      await using empty = await site.createDatabase();
      baselines.push(await rateOn(empty.address, failures));
      figures.push(await rateOn(full, failures));
    }
    const measure = `${name} beside ${formatFigure(jobs)} dead letters and as many future retries`;
    yield {
      measure,
      unit: 'attempts/s',
      baseline: median(baselines),
      figure: median(figures),
      target: { leastRatio: 0.8 },
    };
  }
}
