import { generateEvents } from './generate-events.ts';
import type { Run } from './run-in-child.ts';
import { systems } from './systems/catalog.ts';
import { workloads } from './workloads/catalog.ts';

const run: Run = JSON.parse(process.argv[2] ?? '');
const { connect } = await systems[run.system].load();

const figure = await workloads[run.workload].measure({
  events: generateEvents(run.jobs),
  connect: (settings) => connect(run.database, { retries: 0, tuning: 'throughput', ...settings }),
});

process.send?.(figure, () => process.exit(0));
