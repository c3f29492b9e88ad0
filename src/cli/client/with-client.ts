import { misuse } from '../failure.ts';
import { stopSignal } from '../stop-signal.ts';
import { Client, type Endpoint } from './client.ts';
import type { DatabaseFlags } from './locate-database.ts';
import { serverEndpoint } from './server-endpoint.ts';

/** The flags of every command that calls the API. */
export interface CommonFlags extends DatabaseFlags {
  readonly url?: string;
  readonly json?: boolean;
}

/** Runs `work` on the server or database that the flags and the environment name. */
export async function withClient(flags: CommonFlags, work: (client: Client) => Promise<void>): Promise<void> {
  const endpoint = await openEndpoint(flags, process.env);
  // The first signal only aborts the work, so that the command can report its progress. A second ends the process.
  const stopping = stopSignal(exitBySignal);
  try {
    await work(new Client(endpoint, stopping));
  } finally {
    await endpoint.close();
  }
}

/** Ends the process by sending it the signal again. `process.exit` would wait for a busy database thread. */
function exitBySignal(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

async function openEndpoint(flags: CommonFlags, env: NodeJS.ProcessEnv): Promise<Endpoint> {
  const direct = (['database', 'config', 'schema'] as const).find((name) => flags[name] !== undefined);
  if (direct && flags.url !== undefined) throw misuse(`Give --url or --${direct}, not both.`);
  const url = flags.url ?? (direct ? undefined : env.REPRISE_URL || undefined);
  if (url !== undefined) return serverEndpoint(url, env);
  return (await import('./database-endpoint.ts')).databaseEndpoint(flags, env);
}
