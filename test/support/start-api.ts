import { onTestFinished } from 'vitest';
import { createApi } from '../../src/http/create-api.ts';
import { listen } from '../../src/server/listen.ts';
import { createTestReprise, type TestOptions } from '../../src/testing/index.ts';
import { apiClient } from './api-client.ts';

export const TOKEN = 'the-admin-token';

/** The API on a real socket, over a test instance with a queue `orders` that no worker serves yet. */
export async function startApi(options: TestOptions = {}) {
  const reprise = await createTestReprise(options);
  const orders = reprise.queue('orders', { retry: { delays: ['1m'] } });
  const { url, close } = await listen('127.0.0.1', 0, createApi(reprise, { adminToken: TOKEN }));
  onTestFinished(async () => {
    await close(0);
    await reprise.close();
  });
  const client = apiClient(url, TOKEN);
  return {
    ...client,
    url,
    reprise,
    orders,
    countJobs: async () => (await reprise.dlq.jobs()).total,
    /** Adds an entry, which is `pending` unless the error says otherwise, and gives its id. */
    async fail(payload: unknown = {}, error = {}, queue = 'orders'): Promise<string> {
      const body = { payload, error: { message: 'It broke', permanent: true, ...error } };
      return (await client.post(`/v1/queues/${encodeURIComponent(queue)}/failures`, body)).json.id;
    },
  };
}

export type StartedApi = Awaited<ReturnType<typeof startApi>>;
