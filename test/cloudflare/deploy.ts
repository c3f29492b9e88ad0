import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { Log, LogLevel, Miniflare } from 'miniflare';
import { afterAll, expect, onTestFinished } from 'vitest';
import { bundleWorker } from '../../scripts/bundle-worker.mjs';
import { apiClient, NDJSON } from '../support/api-client.ts';
import type { Usage, World } from './limited-worker.ts';

const ROOT = join(import.meta.dirname, '../..');
const CONFIG = parse(readFileSync(join(ROOT, 'examples/cloudflare/wrangler.jsonc'), 'utf8'));
const DATABASES = Array.from({ length: 20 }, (_, index) => `DB${index}`);
const CRON_MS = 300_000;

export const ADMIN_TOKEN = 'an-admin-token-for-the-tests';
export const WRITE_KEY = 'a-write-key-for-the-tests';

/** Where the example's queue points until a test gives it a stand-in. */
const NOWHERE = 'http://127.0.0.1:9';

/**
 * With assets configured, Miniflare sends cron triggers to the assets' router instead of the Worker. So one runtime can
 * test either the assets or scheduled runs, but not both.
 */
const ASSETS = {
  binding: CONFIG.assets.binding,
  directory: CONFIG.assets.directory.replace('node_modules/reprise-queue', ROOT),
  routerConfig: { has_user_worker: true, invoke_user_worker_ahead_of_assets: CONFIG.assets.run_worker_first },
  assetConfig: { html_handling: CONFIG.assets.html_handling },
};

let bundling: Promise<string> | undefined;

async function startRuntime(withAssets: boolean) {
  bundling ??= bundleWorker(join(import.meta.dirname, 'limited-worker.ts'), {
    'reprise-queue/cloudflare': join(ROOT, 'src/cloudflare/index.ts'),
  });
  return new Miniflare({
    modules: [{ type: 'ESModule', path: 'worker.js', contents: await bundling }],
    compatibilityDate: CONFIG.compatibility_date,
    compatibilityFlags: CONFIG.compatibility_flags,
    d1Databases: DATABASES,
    assets: withAssets ? ASSETS : undefined,
    bindings: {
      ...CONFIG.vars,
      REPRISE_ADMIN_TOKEN: ADMIN_TOKEN,
      WRITE_KEY,
      GOOGLE_CLIENT_ID: 'no-client',
      GOOGLE_CLIENT_SECRET: 'no-client-secret',
      GOOGLE_REFRESH_TOKEN: 'no-refresh-token',
      GOOGLE_ADS_URL: NOWHERE,
      GOOGLE_TOKEN_URL: NOWHERE,
    },
    outboundService: { network: { allow: ['127.0.0.1/32'] } },
    unsafeTriggerHandlers: true,
    log: new Log(LogLevel.NONE),
    cf: false,
  });
}

/**
 * Gives a function that deploys the Worker on an empty database, in one runtime for the file. A test fails if any
 * invocation passes the plan's limits, or logs an error that the test has not taken from `errors`.
 */
export function useWorkerd({ withAssets = false } = {}) {
  let starting: Promise<Miniflare> | undefined;
  let used = 0;
  afterAll(async () => (await starting)?.dispose());

  return async (given: Partial<World> = {}) => {
    starting ??= startRuntime(withAssets);
    const url = (await (await starting).ready).origin;
    const world: World = { database: DATABASES[used++] as string, aheadMs: 0, ...given };
    const usages: Usage[] = [];
    const errors: string[] = [];
    const api = apiClient(url, ADMIN_TOKEN);

    async function change(changes: Partial<World> = {}) {
      const { json } = await api.post('/world', Object.assign(world, changes));
      usages.push(...json.usages);
      errors.push(...json.errors);
    }
    const trigger = async () => (await fetch(`${url}/cdn-cgi/handler/scheduled`)).text();
    /** Moves the clock on, and gives what the run at that time used. */
    async function run(afterMs = CRON_MS, outcome = 'ok') {
      await change({ aheadMs: world.aheadMs + afterMs });
      expect(await trigger()).toBe(outcome);
      await change();
      return usages.at(-1) as Usage;
    }

    await change();
    onTestFinished(async () => {
      await change();
      const limit = world.plan === 'paid' ? 1000 : 50;
      expect(usages.filter(({ queries, subrequests }) => Math.max(queries, subrequests) > limit)).toEqual([]);
      expect(errors).toEqual([]);
    });
    const ndjson = (lines: readonly unknown[]) => lines.map((line) => JSON.stringify(line)).join('\n');
    return {
      url,
      api,
      usages,
      errors,
      change,
      trigger,
      run,
      now: () => Date.now() + world.aheadMs,
      counts: async (queue: string) => (await api.get(`/v1/admin/queues/${queue}`)).json.counts,
      async add(queue: string, payloads: readonly unknown[]): Promise<string[]> {
        const { status, json } = await api.post(`/v1/queues/${queue}/jobs`, ndjson(payloads), NDJSON);
        expect(status).toBe(202);
        return json.ids;
      },
      /** Imports so many dead letters, which is quicker than having them fail. */
      async addDeadLetters(queue: string, count: number) {
        await api.post(`/v1/queues/${queue}/failures`, { payload: {}, error: { message: 'No', permanent: true } });
        const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
        const entry = await (await fetch(`${url}/v1/admin/dlq/export?queue=${queue}`, { headers })).json();
        for (let done = 1; done < count; done += 5000) {
          const copies = Array.from({ length: Math.min(5000, count - done) }, (_, index) => ({
            ...entry,
            origin: entry.origin.replace(/\d+$/, (digits) => `${digits}${done + index}`),
          }));
          const { json } = await api.post('/v1/admin/dlq/import', ndjson(copies), NDJSON);
          expect(json).toEqual({ imported: copies.length, duplicates: 0 });
        }
      },
    };
  };
}
