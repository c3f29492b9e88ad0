import puppeteer, { type Page } from 'puppeteer-core';
import { expect, inject, onTestFinished, test } from 'vitest';
import { tempFolder } from './temp-folder.ts';

const executablePath = inject('firefox');

/** `test`, where there is a Firefox. The global setup says so when there is none, and in CI fails. */
export const firefoxTest = test.skipIf(!executablePath);

/** Firefox would otherwise call its maker's servers. The tests use an IP address, so it needs to look up no name. */
const OFFLINE = {
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'app.normandy.enabled': false,
  'app.update.auto': false,
  'browser.region.network.url': '',
  'browser.region.update.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.usage.uploadEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
};

/**
 * A blank page in a Firefox of its own. Playwright drives only its own build of Firefox, so this uses Puppeteer and
 * WebDriver BiDi. The test fails if the page throws, logs an error or breaks the content security policy.
 */
export async function openFirefoxPage(): Promise<Page> {
  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath: executablePath as string,
    extraPrefsFirefox: OFFLINE,
    // It writes caches to the home folder, whatever its profile.
    env: { ...process.env, HOME: tempFolder(), MOZ_CRASHREPORTER_DISABLE: '1' },
    defaultViewport: { width: 1280, height: 800 },
    timeout: 90_000,
  });
  const faults: string[] = [];
  onTestFinished(async () => {
    await browser.close();
    expect(faults, 'faults in the browser').toEqual([]);
  });
  const page = await browser.newPage();
  page.on('pageerror', (error) => faults.push(`Uncaught: ${error}`));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  await page.evaluateOnNewDocument(() => {
    addEventListener('securitypolicyviolation', (event) =>
      console.error(`Policy violation: ${event.violatedDirective} ${event.blockedURI} in ${event.sourceFile}`),
    );
  });
  return page;
}
