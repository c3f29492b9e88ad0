// Imports only node: modules, as the benchmark uses it too.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

export interface PostgresCluster {
  /** The superuser's URL for a database of the cluster. The database `postgres` exists from the start. */
  url(database: string): string;
  /** The loopback port, which stays the same across restarts. */
  readonly port: number;
  /** Stops the server as a crash would: no checkpoint, and no goodbye to its clients. The files stay. */
  stopImmediately(): Promise<void>;
  /** Starts the server on the same port and files, after an immediate stop if it runs. Resolves once it has recovered. */
  restart(): Promise<void>;
  /** Stops the server and deletes its files. */
  stop(): Promise<void>;
}

const DEBIAN_VERSIONS = '/usr/lib/postgresql';

/** Starts a throwaway PostgreSQL with default settings, on a free loopback port, in a temporary folder. */
export async function startPostgresCluster(): Promise<PostgresCluster> {
  const programs = findPrograms();
  const owner = unprivilegedOwner();
  const folder = mkdtempSync(join(tmpdir(), 'reprise-postgres-'));
  // The C locale also keeps the log in English, which is how readiness is recognised.
  const options = { ...owner, cwd: folder, env: { ...process.env, LC_ALL: 'C' } };
  let stopServer = async (): Promise<void> => undefined;
  const stop = async (): Promise<void> => {
    // A last checkpoint would be wasted on files about to be deleted.
    await stopServer();
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };

  try {
    if (owner) chownSync(folder, owner.uid, owner.gid);
    const initdb = ['-D', folder, '--username=postgres', '--auth=trust', '--encoding=UTF8', '--no-sync'];
    await promisify(execFile)(join(programs, 'initdb'), initdb, options);

    const port = await findFreePort();
    const args = ['-D', folder, '-h', '127.0.0.1', '-p', String(port), '-k', ''];
    const restart = async (): Promise<void> => {
      await stopServer();
      const server = spawn(join(programs, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
      const closed = new Promise<void>((resolve) => server.on('close', () => resolve()));
      stopServer = () => {
        server.kill('SIGQUIT');
        return closed;
      };
      await waitForLog(server.stderr, 'ready to accept connections');
    };
    await restart();
    const url = (database: string): string => `postgres://postgres@127.0.0.1:${port}/${database}`;
    return { url, port, stopImmediately: () => stopServer(), restart, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/**
 * A loopback port that nothing listens on. An idle connection stays on it while this process lives, so the system gives
 * it to nobody who asks for any free port, but a server that names it can still listen there.
 */
export async function findFreePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const client = connect(port, '127.0.0.1');
  const [accepted] = await once(server, 'connection');
  for (const socket of [client, accepted]) socket.on('error', () => undefined).unref();
  server.close();
  return port;
}

/** Resolves when a starting server logs `phrase`, and discards the rest so that a full pipe never blocks it. */
export function waitForLog(log: NodeJS.ReadableStream, phrase: string): Promise<void> {
  return new Promise((resolve, reject) => {
    let text = '';
    log.on('end', () => reject(new Error(`The server stopped while starting:\n${text}`)));
    log.on('data', function read(chunk: Buffer) {
      text += chunk;
      if (!text.includes(phrase)) return;
      log.off('data', read).resume();
      resolve();
    });
  });
}

function findPrograms(): string {
  // Debian keeps the server's programs off PATH.
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  const folder = [
    ...(process.env.PATH ?? '').split(delimiter),
    ...versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_VERSIONS, version, 'bin')),
  ].find((candidate) => ['initdb', 'postgres'].every((program) => existsSync(join(candidate, program))));
  if (folder) return folder;
  throw new Error(
    'The PostgreSQL server was not found. Install it (Debian, Ubuntu: apt-get install postgresql), ' +
      'or put the folder of initdb and postgres on PATH.',
  );
}

/** PostgreSQL refuses to run as root. */
function unprivilegedOwner(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}
