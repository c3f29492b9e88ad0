import { median } from './median.ts';
import { type SystemName, systems } from './systems/catalog.ts';
import { type WorkloadName, workloads } from './workloads/catalog.ts';

/** The figure of one run. */
export interface Sample {
  system: SystemName;
  workload: WorkloadName;
  figure: number;
}

export interface Result {
  system: SystemName;
  median: number;
  rounds: number[];
}

/** Reprise's result on one store. A ratio above 1 means that Reprise is better, whatever the unit. */
export interface Verdict {
  system: SystemName;
  /** A peer, or Reprise's own figure on the plain drain. */
  against: SystemName | 'its drain';
  ratio: number;
  target: number;
  met: boolean;
}

export interface Comparison {
  workload: WorkloadName;
  unit: string;
  results: Result[];
  bestPeer: SystemName | undefined;
  verdicts: Verdict[];
}

/** Takes each system's median on a workload, and compares Reprise's median with its target. */
export function compare(workload: WorkloadName, samples: Sample[]): Comparison {
  const { unit, targets, shareOfDrain } = workloads[workload];
  const speed = (result: Result): number => (unit === 'ms' ? 1 / result.median : result.median);

  const bySystem = Map.groupBy(
    samples.filter((sample) => sample.workload === workload),
    (sample) => sample.system,
  );
  const results = [...bySystem].map(([system, own]): Result => {
    const rounds = own.map((sample) => sample.figure);
    return { system, median: median(rounds), rounds };
  });
  const peers = results.filter(({ system }) => systems[system].role === 'peer').sort((a, b) => speed(b) - speed(a));

  const verdicts = results.flatMap((result): Verdict[] => {
    const { role, store } = systems[result.system];
    const target = role === 'reprise' ? targets[store] : undefined;
    const rival = target?.against ? peers.find(({ system }) => system === target.against) : peers[0];
    if (!target || !rival) return [];
    const ratio = speed(result) / speed(rival);
    return [{ system: result.system, against: rival.system, ratio, target: target.ratio, met: ratio >= target.ratio }];
  });
  for (const { system, median: own } of results) {
    const drains = samples.filter((sample) => sample.workload === 'drain' && sample.system === system);
    if (!shareOfDrain || systems[system].role !== 'reprise' || drains.length === 0) continue;
    const ratio = own / median(drains.map(({ figure }) => figure));
    verdicts.push({ system, against: 'its drain', ratio, target: shareOfDrain, met: ratio >= shareOfDrain });
  }
  return { workload, unit, results, bestPeer: peers[0]?.system, verdicts };
}
