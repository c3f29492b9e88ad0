import { expect, test } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { EXACT_JSON, startReceiver, WEBHOOK_SECRET } from '../support/receiver.ts';
import { folderWithConfig } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';
import { startInstallation } from './installation.ts';
import { cliIn } from './run-cli.ts';

/** A tick that no test is likely to meet. */
const LEAP_DAY = '30 2 29 2 *';

test('a schedule is created, changed and deleted, and its payload keeps its bytes', async () => {
  const { ok, run, json, refused, reprise } = await startInstallation();
  reprise.channel('ops', { slack: { url: (await startReceiver()).url } });
  await reprise.schedule('coded', { queue: 'orders', cron: LEAP_DAY });
  await reprise.notifications.channels();
  const create = ['schedules', 'create', 'a/b', '--queue', 'orders', '--cron', LEAP_DAY];

  const [badCount, badJson, readOnly, nothing] = await Promise.all([
    refused([...create, '--retries', '4']),
    refused([...create, '--payload', '1,"retries":0']),
    refused('schedules delete coded'),
    refused('schedules update coded'),
  ]);
  expect(badCount).toContain('retries: must be 0, 1, 2 or 3');
  expect(badJson).toContain('The payload is not valid JSON');
  expect(readOnly).toContain('is set in code');
  expect(nothing).toContain('Give an option to change');

  const options = ['--timezone', 'Asia/Tokyo', '--retries', '2', '--notify', 'ops', '--payload', EXACT_JSON];
  expect(await ok([...create, ...options])).toMatch(
    /At 02:30.*\(Asia\/Tokyo\).*2 retries, after 1m, 5m.*Notifies +ops/s,
  );
  const changed = await ok('schedules update a/b --suspend-after 0 --notify-nobody --json');
  expect(changed).toContain(EXACT_JSON);
  expect(JSON.parse(changed)).toMatchObject({ retries: 2, suspend_after: 0, notify: [], timezone: 'Asia/Tokyo' });
  expect(await json('schedules update a/b --notify-by-event --payload-file -', '[1]')).toMatchObject({
    notify: null,
    payload: [1],
  });

  const { token } = await reprise.tokens.create({ name: 'wall', role: 'viewer' });
  const [asViewer, unasked] = await Promise.all([
    run('schedules show a/b', '', { REPRISE_TOKEN: token }),
    refused('schedules delete a/b'),
  ]);
  expect(asViewer.stdout).toMatch(/Suspends +never.*may not read payloads/s);
  expect(unasked).toContain('add --yes');
  expect(await ok('schedules delete a/b --yes')).toBe('Deleted a/b.\n');
  expect((await reprise.schedules.list()).items).toMatchObject([{ name: 'coded' }]);
});

test('a run that fails shows in the history, and the suspension in the status', async () => {
  const { ok, run, json, refused, reprise, orders } = await startInstallation('a SQLite file');
  await reprise.schedule('nightly', { queue: 'orders', cron: LEAP_DAY, suspendAfter: 1 });
  await reprise.schedule('other', { queue: 'orders', cron: LEAP_DAY });
  const started = await run('schedules run nightly');
  const id = /job_\d+/.exec(started.stdout)?.[0];
  expect(started).toMatchObject({ code: 0, stderr: expect.stringContaining('no worker is up') });
  expect(await refused('schedules run nightly')).toContain(`${id}, a run of "nightly", is unfinished`);

  orders.work(() => Promise.reject(new PermanentError('No \u001b[2Jfile')));
  await waitFor(async () => expect((await reprise.schedules.get('nightly')).status).toBe('suspended'));
  const [status, suspended, history, paused] = await Promise.all([
    ok('status'),
    ok('schedules --status suspended'),
    ok('schedules history nightly'),
    json('schedules pause other'),
  ]);
  expect(status).toMatch(/Suspended +The schedule nightly, after 1 failed run in a row/);
  expect(suspended).toMatch(/nightly +suspended +- +failed +orders +code +At 02:30/);
  expect(status + suspended).not.toContain('other');
  expect(history).toMatch(new RegExp(`${id} +1 .*manual by user:.*failed: No .*file`));
  expect(history).not.toContain('\u001b');
  expect(paused.status).toBe('paused');
  expect(await ok('schedules resume nightly')).toMatch(/Next run: \d{4}-02-29T02:30:00Z/);
});

test('a test of a channel succeeds only if the message was sent', async () => {
  const { ok, run, refused, reprise } = await startInstallation();
  const receiver = await startReceiver((response, { path }) => {
    if (path !== '/silent') response.writeHead(path === '/down' ? 503 : 200).end('no_service');
  });
  for (const name of ['up', 'down', 'silent', 'held'])
    reprise.channel(name, { webhook: { url: `${receiver.url}/${name}` }, events: ['run_failed'] });
  await waitFor(async () => {
    expect((await reprise.notifications.channels()).items.map(({ workers }) => workers)).toEqual([1, 1, 1, 1]);
  });
  await reprise.dlq.pauseQueue('reprise:notify:held');

  const [up, down, silent, held] = await Promise.all([
    ok('channels test up --wait 60'),
    run('channels test down --wait 60 --json'),
    refused('channels test silent --wait 0'),
    refused('channels test held'),
  ]);
  expect(up).toMatch(/^Sent a test to up, as job_\d+/);
  expect(down).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/failed, and will be retried: .*503. Its reply: no_service/),
  });
  expect(JSON.parse(down.stdout)).toMatchObject({ error: { code: 'not_sent' }, status: 'retrying' });
  expect(silent).toContain('has not ended after 0s');
  expect(held).toContain('is paused');

  const [channels, sent, misspelt] = await Promise.all([
    ok('channels'),
    ok('notifications'),
    refused('notifications --channel dwon'),
  ]);
  expect(channels).toMatch(/up +webhook +1 +code +- +run_failed/);
  expect(sent).toMatch(/up +sent +A test of the channel up/);
  expect(sent).toMatch(/down +(failed, will retry|sending) +A test .*503/);
  expect(misspelt).toContain('Did you mean "down"?');
});

test('the list of channels says which are paused and which are failing', async () => {
  const { ok, reprise } = await startInstallation();
  const receiver = await startReceiver((response, { path }) => response.writeHead(path === '/down' ? 400 : 200).end());
  for (const name of ['up', 'down', 'held']) reprise.channel(name, { webhook: { url: `${receiver.url}/${name}` } });
  await reprise.notifications.channels();
  expect(await ok('channels list')).not.toMatch(/paused|failing/);

  await reprise.dlq.pauseQueue('reprise:notify:held');
  const { id } = await reprise.notifications.test('down');
  await waitFor(async () => expect((await reprise.job(id))?.status).toBe('pending'));
  expect((await ok('channels list')).match(/^.* is (paused|failing).*$/gm)).toEqual([
    'down is failing: The receiver answered HTTP 400',
    'held is paused: its messages wait until the queue reprise:notify:held is resumed.',
  ]);
});

test('the error that opened a breaker is shown wherever the breaker is', async () => {
  const { run, reprise, orders } = await startInstallation('a server', { breaker: { cooldown: '10m' } });
  orders.work(() => Promise.reject(Object.assign(new Error('The warehouse is down'), { code: 503 })));
  await orders.addMany(Array(10).keys());
  await waitFor(async () => expect((await reprise.dlq.queue('orders')).breaker?.state).toBe('open'));
  const commands = ['queues', 'queues show orders', 'add orders 4', 'status'];
  for (const { stdout, stderr } of await Promise.all(commands.map((command) => run(command))))
    expect(stdout + stderr).toMatch(/(by:?|is open) +\(?The warehouse is down/);
});

test('config check lists schedules and channels, and no address or payload', async () => {
  const config = `
queues:
  imports:
channels:
  chat: { slack: { url: "https://chat.example/hush" }, events: [run_failed], queues: [imports] }
  hook: { webhook: { url: "https://hook.example/hush", secret: "${WEBHOOK_SECRET}" } }
  mail: { email: { url: "smtp://me:hush@mail.example", from: hush@shop.example, to: hush@shop.example } }
schedules:
  nightly: { queue: imports, cron: "30 2 * * *", timezone: Asia/Tokyo, notify: [mail], payload: { key: hush } }
`;
  const { ok } = cliIn({}, folderWithConfig(config));
  const [shown, json] = await Promise.all([ok('config check'), ok('config check --json')]);
  expect(shown).toMatch(/nightly +imports +\S+T17:30:00Z +mail +At 02:30 \(Asia\/Tokyo\)/);
  expect(shown).toMatch(/chat +slack +run_failed \(only in imports\)\nhook +webhook +all\nmail +email +all/);
  expect(JSON.parse(json)).toMatchObject({ schedules: [{ description: 'At 02:30' }], channels: { length: 3 } });
  expect(shown + json).not.toMatch(/hush|example|whsec/);
});
