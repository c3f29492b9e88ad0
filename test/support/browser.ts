import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { expect, inject, onTestFinished, test } from 'vitest';
import type { Role } from '../../src/core/access/role.ts';
import { type StartedApi, startApi } from './start-api.ts';
import { PASSWORD } from './visitor.ts';

const executablePath = inject('chromium');

/** A worker's tests share one browser. Each page has a context of its own. */
let browser: Promise<Browser> | undefined;

/** `test`, where there is a Chromium. The global setup says so when there is none, and in CI fails. */
export const browserTest = test
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  .extend('closesBrowser', { scope: 'worker', auto: true }, ({}, { onCleanup }) =>
    onCleanup(async () => (await browser)?.close()),
  )
  .skipIf(!executablePath);

/** The size of a small phone. */
export const PHONE = { viewport: { width: 375, height: 740 } };

/** Chromium would otherwise call its maker's servers. */
const OFFLINE = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export interface PageOptions extends BrowserContextOptions {
  /** HTTP statuses that the test provokes. Chromium logs each refused request as an error. */
  refusals?: number[];
  /** Origins other than the page's own that the test sends the browser to. */
  otherOrigins?: string[];
  /**
   * The time that the page sees between one click and the next. By default it is a second, as a test clicks faster than
   * anyone reads, and the panel would take two clicks on one spot for a double click.
   */
  clickGapMs?: number;
}

/**
 * A blank page with no cookies, on which `goto` is relative to `url`. The test fails if the page throws, logs an
 * error, breaks the content security policy, opens an alert, or asks anything of another origin.
 */
export async function openPage(
  url: string,
  { refusals = [], otherOrigins = [], clickGapMs = 1000, ...options }: PageOptions = {},
): Promise<Page> {
  browser ??= chromium.launch({
    executablePath: executablePath as string,
    args: ['--disable-gpu', ...OFFLINE],
  });
  const context = await (await browser).newContext({
    baseURL: url,
    locale: 'en-US',
    reducedMotion: 'reduce',
    permissions: ['clipboard-read', 'clipboard-write'],
    ...options,
  });
  context.setDefaultTimeout(20_000);
  const faults: string[] = [];
  // These run in reverse order, so the page goes before a server that was started earlier.
  onTestFinished(async () => {
    await context.close();
    expect(faults, 'faults in the browser').toEqual([]);
  });
  context.on('weberror', (event) => faults.push(`Uncaught: ${event.error().stack}`));
  context.on('dialog', (dialog) => {
    faults.push(`A native dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  context.on('console', (message) => {
    const status = Number(/^Failed to load resource: .* status of (\d+)/.exec(message.text())?.[1]);
    if (message.type() === 'error' && !refusals.includes(status))
      faults.push(`${message.text()} (${message.location().url})`);
  });
  await context.route(
    (target) => ![new URL(url).origin, ...otherOrigins].includes(target.origin),
    (route) => {
      faults.push(`A request to another origin: ${route.request().url()}`);
      return route.abort();
    },
  );
  await context.addInitScript(() => {
    addEventListener('securitypolicyviolation', (event) =>
      console.error(`Policy violation: ${event.violatedDirective} ${event.blockedURI} in ${event.sourceFile}`),
    );
  });
  await context.addInitScript((gapMs) => {
    let now = 0;
    const stamp = (event: Event) => {
      Object.defineProperty(event, 'timeStamp', { value: now });
      if (event.type === 'click') now += gapMs;
    };
    for (const type of ['mousedown', 'click']) addEventListener(type, stamp, { capture: true });
  }, clickGapMs);
  return context.newPage();
}

/** A blank page that is signed in to `api` as a new user, who is named after the role. */
export async function signedInPage(api: Pick<StartedApi, 'url' | 'reprise'>, role: Role, options?: PageOptions) {
  await api.reprise.users.create({ name: role, password: PASSWORD, role });
  const page = await openPage(api.url, options);
  const response = await page.request.post('/v1/session', { data: { name: role, password: PASSWORD } });
  expect(response.status()).toBe(200);
  return page;
}

/** `startApi` and a signed-in page. Add the data, then `page.goto('/#/queues')`. */
export async function startPanel(role: Role = 'admin', options?: PageOptions) {
  const api = await startApi();
  return { ...api, page: await signedInPage(api, role, options) };
}

/** Fails on any serious or critical axe finding in the page as it stands, in the light theme and in the dark. */
export async function expectAccessible(page: Page): Promise<void> {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const violations: axe.Result[] = await page.evaluate(async () => {
      // A colour that is still changing has no contrast to measure.
      await new Promise(requestAnimationFrame);
      for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
      return (await window.axe.run({ resultTypes: ['violations'] })).violations;
    });
    const findings = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`));
    expect(findings, `axe, in the ${colorScheme} theme`).toEqual([]);
  }
}
