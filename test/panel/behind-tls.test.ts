import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { browserTest, openPage } from '../support/browser.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { nginx, startTlsProxy } from '../support/tls-proxy.ts';
import { PASSWORD } from '../support/visitor.ts';
import { button, rowOf } from './retries-page.ts';
import { seeText } from './see-text.ts';

const USUAL_HEADERS = 'proxy_set_header Host $host; proxy_set_header X-Forwarded-Proto $scheme;';

describe.skipIf(!nginx)('Behind nginx with TLS', () => {
  browserTest.for([
    ['at the root', '/'],
    ['under a prefix that is stripped', '/ops/'],
  ])('%s, an operator signs in, acts, exports and signs out', async ([, prefix]) => {
    const config = 'queues:\n  orders:\n    webhook: { url: "http://127.0.0.1:1/never-called" }';
    const server = await startServe(folderWithConfig(config), { REPRISE_ADMIN_TOKEN: 'a-token-'.repeat(5) });
    await server.post('/v1/admin/users', { name: 'on-call', password: PASSWORD, role: 'operator' });
    const failure = { payload: { card: 'private' }, error: { message: 'It broke', permanent: true } };
    const { id } = (await server.post('/v1/queues/orders/failures', failure)).json;
    const origin = await startTlsProxy(`location ${prefix} { proxy_pass ${server.url}/; ${USUAL_HEADERS} }`);

    // The browser does not know the test's certificate authority.
    const page = await openPage(origin, { ignoreHTTPSErrors: true, refusals: [401] });
    await page.goto(prefix);
    await page.getByLabel('Name').fill('on-call');
    await page.getByLabel('Password').fill(PASSWORD);
    await page.keyboard.press('Enter');
    await rowOf(page, id).waitFor();
    const cookie = { secure: true, httpOnly: true, sameSite: 'Strict', path: `${prefix}v1` };
    expect(await page.context().cookies()).toMatchObject([cookie, cookie]);

    await button(page, 'Export').click();
    const download = page.waitForEvent('download');
    await page.getByRole('link', { name: 'NDJSON' }).click();
    expect(readFileSync(await (await download).path(), 'utf8')).toContain('"card":"private"');

    await page.goto(`${prefix}#/jobs/${id}`);
    await page.reload();
    await seeText(page.getByRole('main'), 'private');
    await page.goto(`${prefix}#/queues`);
    await button(page, 'Pause').click();
    await button(page, 'Resume').waitFor();
    expect((await server.get('/v1/admin/queues/orders')).json.paused).toBe(true);

    const fromElsewhere = { headers: { origin: 'https://other.example', 'sec-fetch-site': 'cross-site' } };
    expect((await page.request.post(`${prefix}v1/admin/queues/orders/resume`, fromElsewhere)).status()).toBe(403);

    await button(page, 'Sign out').click();
    await button(page, 'Sign in').waitFor();
    expect((await page.request.get(`${prefix}v1/session`)).status()).toBe(401);
  });
});
