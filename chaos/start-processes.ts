import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type Run, until } from './run.ts';
import { ServeProcess } from './serve-process.ts';
import type { StoreUnderTest } from './stores/store-under-test.ts';

/** Starts servers and workers that share one reprise.yaml, and waits until all are ready. */
export async function startProcesses(
  run: Run,
  store: StoreUnderTest,
  config: object,
  serverCount: number,
  workerCount: number,
): Promise<{ servers: ServeProcess[]; processes: ServeProcess[] }> {
  writeFileSync(join(run.folder, 'reprise.yaml'), stringify(config, { aliasDuplicateObjects: false }));
  const start = (role: ServeProcess['role'], count: number): Promise<ServeProcess[]> => {
    const slots = Array.from({ length: count }, (_, index) => `${role}-${index + 1}`);
    return Promise.all(slots.map(async (slot) => new ServeProcess(run, role, slot, await store.addressFor(slot))));
  };
  const servers = await start('server', serverCount);
  const processes = [...servers, ...(await start('worker', workerCount))];
  await until(run, () => processes.every(({ ready }) => ready));
  return { servers, processes };
}
