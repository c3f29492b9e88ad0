import { expect } from 'vitest';
import { PHONE } from '../support/browser.ts';
import { firefoxTest, openFirefoxPage } from '../support/firefox.ts';
import { startApi } from '../support/start-api.ts';
import { PASSWORD } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';
import { seedIncident } from './seed-incident.ts';
import { seedSchedules } from './seed-schedules.ts';

firefoxTest(
  'in Firefox, an admin signs in, reads every page wide and on a phone, replays an entry and creates a schedule',
  async () => {
    const { url, reprise, fail } = await startApi();
    const { replayId } = await seedIncident(reprise);
    await seedSchedules(reprise);
    const id = await fail({ order: 'A-17' });
    await reprise.users.create({ name: 'on-call', password: PASSWORD, role: 'admin' });

    const page = await openFirefoxPage();
    const see = (text: string | RegExp) =>
      waitFor(async () => expect(await page.$eval('main', (main) => main.textContent)).toMatch(text));
    const open = (path: string) => page.evaluate((hash) => location.assign(hash), `#${path}`);
    const press = (name: string) => page.locator(`::-p-xpath(//button[normalize-space()="${name}"])`).click();
    const field = (label: string) => page.locator(`::-p-xpath(//*[@id=//label[normalize-space()="${label}"]/@for])`);

    await page.goto(url);
    await field('Name').fill('on-call');
    await field('Password').fill(PASSWORD);
    await press('Sign in');
    await see('It broke');

    const pages = {
      [`/jobs/${id}`]: /A-17/,
      '/replays': new RegExp(replayId),
      [`/replays/${replayId}`]: /No postcode/,
      '/queues': /imports.*invoices.*orders/s,
      '/queues/invoices': /job_\d+/,
      '/schedules': /sync.*Suspended/s,
      '/schedules/sync': /Execution history.*No file/s,
      '/notifications': /chat.*ops/s,
      '/insights?range=24h': /Recovery rate.*render/s,
      '/audit': /Replay matching/,
      '/access': /Users and tokens.*on-call/s,
      '/': /No postcode/,
    };
    const overflow = () => page.$eval('html', (html) => html.scrollWidth - html.clientWidth);
    for (const viewport of [PHONE.viewport, { width: 1280, height: 800 }]) {
      await page.setViewport(viewport);
      for (const [path, text] of Object.entries(pages)) {
        await open(path);
        await see(text);
        expect(await overflow(), path).toBe(0);
        if (path.startsWith('/insights'))
          await waitFor(async () => expect(await page.$$('main canvas')).toHaveLength(4));
      }
    }

    await open(`/jobs/${id}`);
    await see('A-17');
    await press('Replay');
    await waitFor(async () => expect((await reprise.job(id))?.status).toBe('replaying'));

    await open('/schedules');
    await press('New schedule');
    await field('Name').fill('nightly');
    await field('Queue').fill('orders');
    await field('Cron').fill('30 2 * * *');
    await field('Time zone').fill('Asia/Kolkata');
    await press('Create');
    await see(/At 02:30 \(Asia\/Kolkata\).*It has not run yet/s);
  },
  180_000,
);
