import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { isScenario, type ScenarioName } from './scenarios/catalog.ts';
import type { SystemName } from './systems/catalog.ts';
import type { WorkloadName } from './workloads/catalog.ts';

/** One workload on one system, once. */
export interface Run {
  system: SystemName;
  workload: WorkloadName | ScenarioName;
  round: number;
  jobs: number;
  smoke: boolean;
  database: string;
}

export interface ChildOptions {
  profileFolder: string | undefined;
  signal: AbortSignal;
}

/** Measures a run in a process of its own, so that it inherits no heap and no compiled code from another. */
export function runInChild<Figure>(run: Run, options: ChildOptions): Promise<Figure> {
  const name = `${run.system}-${run.workload}-${run.round}`;
  // This timeout is much longer than the slowest system needs. Without it, a lost job would make the run wait for ever.
  const timeout = isScenario(run.workload) ? 90_000 + run.jobs * 20 : 30_000 + run.jobs * 10;
  return runScript('child.ts', run, { name, timeout, ...options });
}

/** Gives `input` to a script of this folder as JSON, and resolves with what the script sends back. */
export async function runScript<Figure>(
  script: string,
  input: unknown,
  { name, timeout, profileFolder, signal }: ChildOptions & { name: string; timeout: number },
): Promise<Figure> {
  const child = fork(join(import.meta.dirname, script), [JSON.stringify(input)], {
    execArgv: profileFolder ? ['--cpu-prof', `--cpu-prof-dir=${resolve(profileFolder, name)}`] : [],
    // Without it Graphile Worker formats a log line for every job.
    env: { ...process.env, NO_LOG_SUCCESS: '1' },
    signal,
    timeout,
    killSignal: 'SIGKILL',
  });
  let figure: Figure | undefined;
  child.on('message', (message) => {
    figure = message as Figure;
  });

  const [code, killedBy] = await once(child, 'close');
  if (child.killed) throw new Error(`The run ${name} did not finish in ${Math.round(timeout / 1000)} s.`);
  if (code !== 0 || figure === undefined)
    throw new Error(`The run ${name} failed (${killedBy ?? `exit code ${code}`}).`);
  return figure;
}
