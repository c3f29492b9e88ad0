import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import type { Browser } from 'playwright-core';
import { open } from '../probes/open.ts';
import { QUEUE } from '../systems/connection.ts';
import { medianOf, type Timings } from '../time.ts';
import { type Server, serve } from './program.ts';

/** Sets `drawnAt` to a promise of the first frame that has a heading, no spinner and no request in flight. */
const WATCH_PAGE = `{
  const send = fetch;
  let inFlight = 0;
  window.fetch = (...args) => (inFlight++, send(...args).finally(() => inFlight--));
  const isDrawn = () => inFlight === 0 && document.querySelector('main h1') && !document.querySelector('.state .spin');
  window.drawnAt = (async () => {
    while (!isDrawn()) await new Promise(requestAnimationFrame);
    return performance.now();
  })();
}`;

/** Milliseconds from opening each page of the panel, with an empty cache, until it shows its data. */
export async function timePages(database: string): Promise<Timings> {
  const pages = await listPages(database);
  await using server = await serve({ database });
  // Load the browser's driver only here. Every probe imports this file, and the driver would add to the memory that
  // some probes measure.
  const { chromium } = await import('playwright-core');
  await using browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu'] });
  const timings: Timings = {};
  for (const [name, path] of Object.entries(pages))
    timings[`panel: ${name}`] = await medianOf(2, () => timeLoad(browser, server, path));
  return timings;
}

async function listPages(database: string): Promise<Record<string, string>> {
  await using reprise = await open(database);
  const { dlq } = reprise;
  const filter = { queue: 'mail' };
  const { events, total } = await dlq.search(filter);
  const { replayId } = await dlq.replayMatching({ filter, confirmCount: total });
  await dlq.cancelReplay(replayId ?? '');
  return {
    home: '/',
    entry: `/jobs/${events[0]?.id}`,
    replay: `/replays/${replayId}`,
    queue: `/queues/${QUEUE}`,
    ...Object.fromEntries(['replays', 'queues', 'insights', 'audit', 'access'].map((name) => [name, `/${name}`])),
  };
}

async function timeLoad(browser: Browser, { url, headers }: Server, path: string): Promise<number> {
  await using page = await browser.newPage({ extraHTTPHeaders: headers });
  const refused: string[] = [];
  page.on('response', (response) => response.ok() || refused.push(response.url()));
  await page.addInitScript(WATCH_PAGE);
  await page.goto(`${url}/#${path}`);
  const drawnAt = await page.evaluate<number>('drawnAt');
  assert.deepEqual(refused, []);
  return drawnAt;
}

function findChromium(): string {
  const path =
    process.env.TEST_CHROMIUM ||
    execSync('command -v chromium-headless-shell || command -v chromium || true').toString().trim();
  assert(
    path,
    'Chromium was not found. Install it (Debian: apt-get install chromium), or set TEST_CHROMIUM to its path.',
  );
  return path;
}
