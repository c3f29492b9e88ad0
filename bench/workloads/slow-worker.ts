// One process of the workloads with a slow handler. It tells its parent when it is ready, and then how many attempts have ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { type SystemName, systems } from '../systems/catalog.ts';

const HANDLER_MS = 50;
const CONCURRENCY = 500;
const REPORT_MS = 10;

const [system, database = '', failures] = process.argv.slice(2);
const retries = Number(failures);
const { connect } = await systems[system as SystemName].load();
const connection = await connect(database, { retries, tuning: 'throughput', concurrency: CONCURRENCY });

let unreported = 0;
const worker = await connection.prepareWorker({
  async handler(_event, attempt) {
    await sleep(HANDLER_MS);
    unreported++;
    if (attempt <= retries) throw new Error('The upstream service is unavailable');
  },
});
setInterval(() => {
  if (unreported > 0) process.send?.(unreported);
  unreported = 0;
}, REPORT_MS);

process.on('message', () => void worker.start());
process.on('disconnect', () => process.exit(0));
process.send?.('ready');
