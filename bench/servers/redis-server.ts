import { spawn, spawnSync } from 'node:child_process';
import { findFreePort, waitForLog } from '../../test/support/postgres-cluster.ts';

/** Throws, saying what to install, when there is no Redis to start. */
export function requireRedis(): void {
  if (!spawnSync('redis-server', ['--version']).error) return;
  throw new Error('redis-server was not found on PATH. Install it (Debian, Ubuntu: apt-get install redis-server).');
}

/** Starts Redis on a free loopback port, with an append-only file in `folder` that is synced once a second. */
export async function startRedisServer(folder: string): Promise<{ url: string; stop(): Promise<void> }> {
  const port = await findFreePort();
  const settings = { bind: '127.0.0.1', port, dir: folder, appendonly: 'yes', appendfsync: 'everysec', save: '' };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = new Promise((resolve) => server.on('close', resolve));
  await waitForLog(server.stdout, 'Ready to accept connections');
  return {
    url: `redis://127.0.0.1:${port}`,
    async stop() {
      server.kill();
      await closed;
    },
  };
}
