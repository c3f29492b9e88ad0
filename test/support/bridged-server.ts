import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { cliIn } from '../cli/run-cli.ts';
import { startReceiver } from './receiver.ts';
import { folderWithConfig, REPRISE, ROOT, startServe } from './server-process.ts';
import { tempFolder } from './temp-folder.ts';
import { waitFor } from './wait-for.ts';

export const CANARY = 10;

/** The `reprise` command of a copy of the build, for which each named package is another one, or missing if null. */
export function repriseWith(packages: Record<string, string | null>): string[] {
  if (Object.keys(packages).length === 0) return REPRISE;
  const folder = tempFolder();
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  mkdirSync(join(folder, 'node_modules'));
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter((name) => packages[name] !== null))
    symlinkSync(join(ROOT, 'node_modules', packages[name] ?? name), join(folder, 'node_modules', name));
  return [process.execPath, join(folder, 'dist/cli/main.js')];
}

interface Setup {
  database?: string;
  env?: Record<string, string>;
  command?: string[];
  patienceMs?: number;
}

/** A server whose reprise.yaml has the queue `bridged`, a webhook queue, and a channel for the bridge's alerts. */
export async function serveBridge(bridged: object, { database, env, command, patienceMs }: Setup = {}) {
  const [orders, channel] = [await startReceiver(), await startReceiver()];
  const channels = { ops: { webhook: { url: channel.url }, events: ['bridge_down', 'bridge_up'] } };
  const queues = { bridged, orders: { webhook: { url: orders.url } } };
  const folder = folderWithConfig(stringify({ database, channels, queues }));
  const server = await startServe(folder, env, [], command);
  const cli = cliIn({ REPRISE_URL: server.url, REPRISE_TOKEN: server.token as string });
  const read = async (path: string) => (await server.get(`/v1/admin/${path}`)).json;
  const waitForReply = (path: string, expected: object) =>
    waitFor(async () => expect(await read(path)).toMatchObject(expected), patienceMs);
  return {
    ...server,
    folder,
    cli,
    read,
    waitForReply,
    alerts: () => channel.requests.map(({ body }) => String(body)),
    /** Replays every pending entry after a canary, and gives the path of the replay. */
    async replayAll() {
      const { replay_id } = await cli.json(`dlq replay --queue bridged --canary ${CANARY} --rate 100000 --yes`);
      return `replays/${replay_id}`;
    },
    async expectOtherQueueToWork() {
      const before = orders.requests.length;
      await server.post('/v1/queues/orders/jobs', {});
      await waitFor(() => expect(orders.requests).toHaveLength(before + 1));
    },
  };
}
