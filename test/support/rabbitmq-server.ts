// Imports only node: modules, as the benchmark and the chaos run use it too.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { findFreePort, waitForLog } from './postgres-cluster.ts';

export interface RabbitMqServer {
  /** The loopback port, which stays the same across restarts. */
  readonly port: number;
  /** The URL of the user `app`. */
  readonly url: string;
  /** Stops the server as a crash would. The files stay. */
  kill(): Promise<void>;
  /** Starts the server on the same port and files, after killing it if it runs. */
  restart(): Promise<void>;
  /** Stops the server and deletes its files. */
  stop(): Promise<void>;
}

/** Every user has this password. `app` may do anything, `bridge` only what the guide allows, and `reader` may only read. */
export const RABBITMQ_PASSWORD = 'pass/word+of@broker';

export const RABBITMQ_MISSING =
  'rabbitmq-server was not found. Install it (Debian, Ubuntu: apt-get install rabbitmq-server), or set TEST_RABBITMQ to its path.';

export function rabbitMqUrl(port: number, user = 'app', password: string = RABBITMQ_PASSWORD): string {
  return `amqp://${user}:${encodeURIComponent(password)}@127.0.0.1:${port}`;
}

export function findRabbitMq(): string | undefined {
  // The program that Debian puts on PATH is a wrapper that runs the system's own node.
  const folders = ['/usr/lib/rabbitmq/bin', ...(process.env.PATH ?? '').split(delimiter)];
  return process.env.TEST_RABBITMQ || folders.map((folder) => join(folder, 'rabbitmq-server')).find(existsSync);
}

/** Starts a throwaway RabbitMQ in a temporary folder. It, its Erlang distribution and its epmd listen only on loopback. */
export async function startRabbitMqServer(): Promise<RabbitMqServer> {
  const program = findRabbitMq();
  if (!program) throw new Error(RABBITMQ_MISSING);
  const folder = mkdtempSync(join(tmpdir(), 'reprise-rabbitmq-'));
  const [port, distributionPort, epmdPort] = [await findFreePort(), await findFreePort(), await findFreePort()];
  writeSettings(folder, port);
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    LANG: 'C.UTF-8',
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(epmdPort),
    RABBITMQ_NODENAME: 'rabbit@localhost',
    RABBITMQ_DIST_PORT: String(distributionPort),
    RABBITMQ_CONF_ENV_FILE: join(folder, 'none'),
    RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.config'),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(folder, 'none'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
    RABBITMQ_MNESIA_BASE: join(folder, 'data'),
    RABBITMQ_LOG_BASE: folder,
    // Erlang's schedulers would otherwise spin while idle, and take the CPU from everything else.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
      '+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}',
  };
  // Without an epmd of its own, the server would start one that stays after it.
  const epmd = startGuarded(['epmd'], env);
  let server: ChildProcess | undefined;
  const kill = (): Promise<void> => end(server);
  const restart = async (): Promise<void> => {
    await kill();
    server = startGuarded([program], env);
    await waitForLog(server.stdout as NodeJS.ReadableStream, 'completed with');
  };
  const stop = async (): Promise<void> => {
    await kill();
    await end(epmd);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  try {
    await restart();
  } catch (error) {
    await stop();
    throw error;
  }
  return { port, url: rabbitMqUrl(port), kill, restart, stop };
}

function writeSettings(folder: string, port: number): void {
  const replays = '^reprise[.]replay[.]';
  const users = {
    app: { configure: '.*', write: '.*', read: '.*' },
    bridge: { configure: replays, write: `${replays}|[.]work$`, read: `${replays}|[.]work$|[.]dlq` },
    reader: { configure: '^$', write: '^$', read: '.*' },
  };
  const definitions = {
    vhosts: [{ name: '/' }],
    users: Object.keys(users).map((name) => ({ name, password: RABBITMQ_PASSWORD, tags: '' })),
    permissions: Object.entries(users).map(([user, own]) => ({ user, vhost: '/', ...own })),
  };
  const definitionsFile = join(folder, 'definitions.json');
  writeFileSync(definitionsFile, JSON.stringify(definitions));
  const settings = `{tcp_listeners, [{"127.0.0.1", ${port}}]}, {load_definitions, ${JSON.stringify(definitionsFile)}}`;
  writeFileSync(join(folder, 'rabbitmq.config'), `[{rabbit, [${settings}]}].`);
}

/** Runs a program in a process group of its own, which is killed when the program ends or this process closes the pipe to it. */
function startGuarded(argv: readonly string[], env: NodeJS.ProcessEnv): ChildProcess {
  const guard = '("$@" 2>&1; kill -KILL 0) & read _; kill -KILL 0';
  return spawn('sh', ['-c', guard, 'sh', ...argv], {
    env,
    cwd: env.HOME,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
}

async function end(child: ChildProcess | undefined): Promise<void> {
  if (!child || child.exitCode !== null || child.signalCode !== null) return;
  child.stdin?.end();
  child.stdout?.resume();
  await once(child, 'close');
}
