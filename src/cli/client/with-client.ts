import { misuse } from '../failure.ts';
import { Client, type Endpoint } from './client.ts';
import type { DatabaseFlags } from './locate-database.ts';
import { serverEndpoint } from './server-endpoint.ts';

/** The flags of every command that calls the API. */
export interface CommonFlags extends DatabaseFlags {
  readonly url?: string;
  readonly json?: boolean;
}

const SIGNALS = ['SIGINT', 'SIGTERM'];

/** Runs `work` on the server or database that the flags and the environment name. */
export async function withClient(flags: CommonFlags, work: (client: Client) => Promise<void>): Promise<void> {
  const endpoint = await openEndpoint(flags, process.env);
  const stopping = new AbortController();
  // The first signal lets the command say how far it came. A second ends it at once.
  const stop = (): void => {
    for (const signal of SIGNALS) process.off(signal, stop);
    stopping.abort();
  };
  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    await work(new Client(endpoint, stopping.signal));
  } finally {
    await endpoint.close();
  }
}

async function openEndpoint(flags: CommonFlags, env: NodeJS.ProcessEnv): Promise<Endpoint> {
  const direct = (['database', 'config', 'schema'] as const).find((name) => flags[name] !== undefined);
  if (direct && flags.url !== undefined) throw misuse(`Give --url or --${direct}, not both.`);
  const url = flags.url ?? (direct ? undefined : env.REPRISE_URL || undefined);
  if (url !== undefined) return serverEndpoint(url, env);
  return (await import('./database-endpoint.ts')).databaseEndpoint(flags, env);
}
