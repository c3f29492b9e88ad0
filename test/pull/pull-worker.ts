import { expect, onTestFinished } from 'vitest';
import { createApi } from '../../src/http/create-api.ts';
import type { QueueOptions, Reprise } from '../../src/index.ts';
import { listen } from '../../src/server/listen.ts';
import { openInstance } from '../conformance/instance.ts';
import { apiClient } from '../support/api-client.ts';
import { TOKEN } from '../support/start-api.ts';
import type { TestStore } from '../support/stores.ts';

export interface Pulled {
  id: string;
  receipt: string;
  attempt: number;
  payload: unknown;
  [field: string]: unknown;
}

/** A pull worker's calls to one server. Each must answer 200. */
export function pullWorker(url: string, token: string | null = TOKEN, queue = 'work') {
  const client = apiClient(url, token);
  const call = async (verb: string, body: object) => {
    const { status, json, text } = await client.post(`/v1/queues/${queue}/${verb}`, body);
    expect(status, text).toBe(200);
    return json;
  };
  const settle = async (...outcomes: object[]) => (await call('settle', { outcomes })).results;
  return {
    ...client,
    url,
    settle,
    claim: async (max = 100, wait?: string): Promise<Pulled[]> => (await call('claim', { max, wait })).jobs,
    renew: async (...jobs: Pulled[]) => (await call('renew', { receipts: jobs.map(({ receipt }) => receipt) })).results,
    /** Gives every job the same outcome. */
    end: (jobs: Pulled[], outcome = {}) => settle(...jobs.map(({ receipt }) => ({ receipt, ...outcome }))),
  };
}

/** Serves an instance's API on a socket until the test ends. */
export async function serveTo(reprise: Reprise) {
  const { url, close } = await listen('127.0.0.1', 0, createApi(reprise, { adminToken: TOKEN }));
  onTestFinished(() => close(0));
  return pullWorker(url);
}

/** A pull queue `work` on the test clock. `there` calls a second process, which has not declared the queue. */
export async function openPullQueue(store: TestStore, options: QueueOptions = {}) {
  const instance = await openInstance(store);
  const queue = instance.reprise.queue('work', { pull: true, retry: { delays: ['1m'] }, ...options });
  await instance.engine.publish();
  const other = await instance.another();
  return { ...instance, queue, other, here: await serveTo(instance.reprise), there: await serveTo(other.reprise) };
}

export const OK = { ok: true };
export const refusedAs = (code: string) => ({ ok: false, error: { code, message: expect.any(String) } });
export const payloadsOf = (jobs: Pulled[]) => jobs.map(({ payload }) => payload);
