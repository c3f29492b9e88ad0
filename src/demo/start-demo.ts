import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { createReprise } from '../library/create-reprise.ts';
import { readSettings } from '../server/settings.ts';
import { startServer } from '../server/start-server.ts';
import { startReceivers } from './receivers.ts';
import { openShop } from './shop.ts';
import { type DemoContext, tellStory } from './story.ts';

const USER = 'demo';

/** A server on a temporary database, with an app beside it and receivers that fail. */
interface Demo {
  readonly url: string;
  readonly user: string;
  readonly password: string;
  readonly token: string;
  /** The write key of the pipeline `shop`. */
  readonly writeKey: string;
  /** Runs the traffic and the incidents, until `stop`. */
  play(say: DemoContext['say']): Promise<void>;
  /** Stops everything, and deletes the database. */
  stop(): Promise<void>;
}

/**
 * Starts the demo. It ignores the user's reprise.yaml and `REPRISE_` variables, so that it cannot change a real
 * installation.
 */
export async function startDemo({ port, speed = 1 }: { port?: string; speed?: number }): Promise<Demo> {
  const folder = mkdtempSync(join(tmpdir(), 'reprise-demo-'));
  const undo: (() => unknown)[] = [() => rmSync(folder, { recursive: true, force: true })];
  const stopping = new AbortController();
  const stop = async (): Promise<void> => {
    stopping.abort();
    for (const step of undo.splice(0).reverse()) await step();
  };
  const seconds = (count: number): number => Math.round((count * 1000) / speed);
  try {
    const { faults, url: receivers, close } = await startReceivers();
    undo.push(close);
    const config = join(folder, 'reprise.yaml');
    const writeKey = randomBytes(12).toString('hex');
    writeFileSync(config, stringify(configFor(receivers, writeKey, (count) => `${seconds(count)}ms`)));
    const settings = readSettings({ config, port, host: '127.0.0.1', logLevel: 'error' }, {});
    const server = await startServer(settings);
    undo.push(server.stop);
    const reprise = await createReprise({ database: settings.database });
    undo.push(() => reprise.close({ grace: '1s' }));

    const password = randomBytes(8).toString('hex');
    await reprise.users.as(USER).create({ name: USER, password, role: 'admin' });
    await reprise.schedule('sales-report', {
      queue: 'reports',
      cron: `*/${Math.ceil(10 / speed)} * * * * *`,
      retries: 0,
    });
    const url = server.url as string;
    const shop = openShop(
      reprise,
      {
        mailUrl: `${receivers}/mail`,
        paymentsUrl: `${receivers}/payments`,
        sellersUrl: `${receivers}/sellers`,
        serverUrl: url,
        writeKey,
      },
      [seconds(2), seconds(4)],
    );
    const wait = (ms: number): Promise<void> => sleep(ms / speed, undefined, { signal: stopping.signal });
    const play: Demo['play'] = (say) =>
      tellStory({ dlq: reprise.dlq.as(USER), shop, faults, speed, wait, say }).catch((error) => {
        if (!stopping.signal.aborted) throw error;
      });
    return { url, user: USER, password, token: server.firstToken as string, writeKey, play, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function configFor(receivers: string, writeKey: string, seconds: (count: number) => string): object {
  return {
    grace: '1s',
    queues: {
      warehouse: {
        webhook: { url: `${receivers}/warehouse` },
        retry: { exponential: { base: seconds(3), max: seconds(30) }, maxRetries: 6 },
        breaker: { cooldown: seconds(2), maxCooldown: seconds(3) },
      },
      crm: {
        webhook: { url: `${receivers}/crm` },
        retry: { delays: [seconds(2), seconds(3)] },
        rateLimit: { max: 50, per: seconds(1) },
        breaker: false,
      },
      reports: { webhook: { url: `${receivers}/reports` } },
    },
    pipelines: {
      shop: {
        writeKey,
        destinations: [
          { queue: 'warehouse', events: ['Order Completed'] },
          { queue: 'crm', types: ['identify'] },
        ],
      },
    },
  };
}
