import type pg from 'pg';
import { readThrown } from '../../core/jobs/read-thrown.ts';
import { hasCode, RepriseError } from '../../core/reprise-error.ts';
import { explainError, isConnectionLimit } from './explain-error.ts';
import { SelfClosingClient } from './self-closing-client.ts';

const READ_ONLY = new Error('it is read-only');

/** The first of the URLs whose server accepts writes. All are asked at once, so that silent ones cost only one timeout. */
export async function findPrimary(urls: readonly string[], config: pg.ClientConfig): Promise<string> {
  const servers = urls.map((url) => {
    const client = new SelfClosingClient({
      ...config,
      connectionString: url,
      query_timeout: config.connectionTimeoutMillis,
    });
    return { url, client, problem: findProblem(client) };
  });
  try {
    const failures: { url: string; address: string; error: unknown }[] = [];
    for (const { url, client, problem } of servers) {
      const error = await problem;
      if (!error) return url;
      failures.push({ url, address: `${client.host}:${client.port}`, error });
    }
    // A server that allows no more connections may be the primary, and the process may hold some of them.
    const full = failures.find(({ error }) => isConnectionLimit(error));
    if (full) return full.url;
    // A wrong password or certificate needs the user's attention, whatever state the other servers are in.
    const refusal = failures.map(({ error }) => explainError(error)).find((error) => hasCode(error, 'cannot_open'));
    const reasons = failures.map(({ address, error }) => `${address}: ${readThrown(error).message}`).join('; ');
    throw (
      refusal ??
      new RepriseError('unavailable', `The database is unavailable: none of its hosts accepts writes (${reasons}).`)
    );
  } finally {
    for (const { client } of servers) client.connection.stream.destroy();
  }
}

/** Null if the server accepts writes. */
async function findProblem(client: pg.Client): Promise<unknown> {
  client.on('error', () => {});
  try {
    await client.connect();
    const { rows } = await client.query('show transaction_read_only');
    await client.end();
    return rows[0].transaction_read_only === 'on' ? READ_ONLY : null;
  } catch (error) {
    return error;
  }
}
