import { generateEvents } from './generate-events.ts';
import type { Run } from './run-in-child.ts';
import { isScenario, scenarios } from './scenarios/catalog.ts';
import { systems } from './systems/catalog.ts';
import { workloads } from './workloads/catalog.ts';

const run: Run = JSON.parse(process.argv[2] ?? '');
const { connect } = await systems[run.system].load();

const { measure } = isScenario(run.workload) ? scenarios[run.workload] : workloads[run.workload];
const mostEvents = (isScenario(run.workload) && scenarios[run.workload].mostEvents) || Infinity;
const figure = await measure({
  system: run.system,
  database: run.database,
  smoke: run.smoke,
  jobs: run.jobs,
  events: generateEvents(Math.min(run.jobs, mostEvents)),
  connect: (settings) => connect(run.database, { retries: 0, tuning: 'throughput', ...settings }),
});

process.send?.(figure, () => process.exit(0));
