import { formatFigure } from '../format-table.ts';
import { fill } from '../probes/fill.ts';
import type { FeatureName } from '../surveys/interfaces.ts';
import { FLAT, LINEAR, pairRows, type Row, type Target } from '../surveys/rows.ts';
import type { Timings } from '../time.ts';
import { timeActions } from './actions.ts';
import { timeCommands, timeTransfer } from './cli.ts';
import { timeHttp } from './http.ts';
import { timeHandlers, timePayloads, timeSchedules, timeSignedDelivery } from './library.ts';
import { timePages } from './panel.ts';

interface Feature {
  /** The name of what is counted, such as "jobs" or "entries". */
  of: string;
  /** Its usual count, as a multiple of `--jobs`. */
  share: number;
  target: Target;
  measure(database: string, count: number): Promise<Timings>;
}

function onEntries(measure: Feature['measure']): Pick<Feature, 'of' | 'measure'> {
  return { of: 'entries', measure: (database, count) => fill(database, count).then(() => measure(database, count)) };
}

const features: Record<FeatureName, Feature> = {
  payloads: { of: 'jobs', share: 1, target: LINEAR, measure: timePayloads },
  handlers: { of: 'jobs', share: 1, target: LINEAR, measure: timeHandlers },
  signed: { of: 'jobs', share: 0.5, target: LINEAR, measure: timeSignedDelivery },
  http: { of: 'jobs', share: 0.5, target: LINEAR, measure: timeHttp },
  actions: { of: 'entries', share: 1, target: LINEAR, measure: timeActions },
  transfer: { ...onEntries(timeTransfer), share: 1, target: LINEAR },
  schedules: { of: 'schedules', share: 0.02, target: LINEAR, measure: timeSchedules },
  cli: { ...onEntries(timeCommands), share: 2, target: FLAT },
  panel: { ...onEntries(timePages), share: 2, target: FLAT },
};

/** Times a feature on three empty databases: to warm up, at its usual size, and at ten times that. */
export async function timeFeature(
  name: FeatureName,
  jobs: number,
  [warmUp, usual, tenfold]: [string, string, string],
): Promise<Row[]> {
  const { of, share, target, measure } = features[name];
  const count = Math.ceil(jobs * share);
  // Features with the target FLAT run in other processes and warm themselves up, so they need no warm-up here.
  if (target !== FLAT) await measure(warmUp, count);
  const rows = pairRows(await measure(usual, count), await measure(tenfold, 10 * count), 'ms', target);
  const sizes = `${formatFigure(count)} and ${formatFigure(10 * count)} ${of}`;
  return rows.map((row) => ({ ...row, measure: `${sizes}: ${row.measure}` }));
}
