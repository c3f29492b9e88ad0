import { expect, onTestFinished } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { createReprise, PermanentError, type QueueOptions } from '../../src/index.ts';
import { listen } from '../../src/server/listen.ts';
import { freshSchema } from '../support/postgres.ts';
import { TOKEN } from '../support/start-api.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';
import { cliIn } from './run-cli.ts';

export type Way = 'a server' | 'a SQLite file' | 'PostgreSQL';

/** Stands between the command and the API, as a proxy or another operator would. */
type Between = (request: Request, pass: () => Promise<Response>) => Promise<Response>;

/** A running installation with a queue `orders`, and the command set up to reach it in one of the ways. */
export async function startInstallation(way: Way = 'a server', options: QueueOptions = {}) {
  const database = way === 'PostgreSQL' ? freshSchema().url : `${tempFolder()}/reprise.db`;
  const reprise = await createReprise({ database });
  const orders = reprise.queue('orders', { retry: { delays: ['1h'] }, ...options });
  await reprise.dlq.queues();
  const handler = createHandler(reprise, { accounts: true, adminToken: TOKEN });
  const hooks = { between: ((_, pass) => pass()) as Between };
  const { url, close } = await listen('127.0.0.1', 0, async (arrived, chunks = []) => {
    const parts: Uint8Array[] = [];
    for await (const chunk of chunks) parts.push(chunk);
    const { method, headers } = arrived;
    const request = () =>
      new Request(arrived.url, { method, headers, body: method === 'GET' ? null : Buffer.concat(parts) });
    return hooks.between(request(), () => handler(request()));
  });
  onTestFinished(async () => {
    await close(0);
    await reprise.close({ grace: 0 });
  });
  const cli = cliIn(way === 'a server' ? { REPRISE_URL: url, REPRISE_TOKEN: TOKEN } : { REPRISE_DATABASE: database });
  return {
    ...cli,
    reprise,
    orders,
    url,
    hooks,
    database,
    /** Adds dead letters, and gives their ids. */
    async fail(count: number, message = 'It broke', payload: unknown = {}) {
      const added = Array.from({ length: count }, () => orders.addFailed(payload, new PermanentError(message)));
      return (await Promise.all(added)).map(({ id }) => id);
    },
    counts: () => reprise.dlq.stats(),
    reaches: (counts: object) => waitFor(async () => expect(await reprise.dlq.stats()).toMatchObject(counts)),
    /** The payloads of all jobs as they are stored, oldest first. */
    async payloads() {
      const { items } = await reprise.dlq.jobs();
      return Promise.all(items.toReversed().map(async ({ id }) => (await reprise.job(id))?.payloadText));
    },
  };
}

/** What a proxy says when the server behind it has gone. */
export function badGateway() {
  return new Response('<h1>Bad Gateway</h1>', { status: 502, headers: { 'content-type': 'text/html' } });
}
