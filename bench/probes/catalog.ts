import { timeFeature } from '../features/catalog.ts';
import { timePages } from '../features/panel.ts';
import { fill, topUp } from './fill.ts';
import { countDone, drain, exportAll, idle, load } from './footprint.ts';
import { disturbLiveWork } from './live-work.ts';
import { timeReads } from './reads.ts';

/** The steps of the surveys. Their arguments and results are JSON. */
export const probes = {
  fill,
  topUp,
  load,
  countDone,
  drain,
  exportAll,
  idle,
  timeReads,
  timePages,
  disturbLiveWork,
  timeFeature,
};

type Probes = typeof probes;

/** Runs one step in a process of its own, so that it inherits no heap and no cache from another. */
export type Probe = <Name extends keyof Probes>(
  name: Name,
  ...args: Parameters<Probes[Name]>
) => Promise<Awaited<ReturnType<Probes[Name]>>>;
