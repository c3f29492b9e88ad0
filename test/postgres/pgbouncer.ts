import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { urlWith } from '../support/postgres.ts';
import { findFreePort, waitForLog } from '../support/postgres-cluster.ts';
import { tempFolder } from '../support/temp-folder.ts';

/** The program, or null where it is not installed. */
export const pgbouncer = inject('pgbouncer');

/** Runs PgBouncer in transaction mode in front of `url` until the test ends, and gives the URL that leads through it. */
export async function startPgBouncer(url: string, poolSize: number, settings: string[] = []) {
  const { hostname, port: serverPort, username } = new URL(url);
  const port = await findFreePort();
  const folder = tempFolder();
  chmodSync(folder, 0o755);
  const config = join(folder, 'pgbouncer.ini');
  const lines = [
    '[databases]',
    `* = host=${hostname} port=${serverPort} user=${username}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = any',
    'pool_mode = transaction',
    `default_pool_size = ${poolSize}`,
    // Each transaction then gets another connection than the last.
    'server_round_robin = 1',
    ...settings,
  ];
  writeFileSync(config, `${lines.join('\n')}\n`);
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? ['--user', 'nobody'] : [];
  const child = spawn(pgbouncer as string, [...user, config], { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  await waitForLog(child.stderr, 'process up');
  return urlWith(url, { port: String(port) });
}
