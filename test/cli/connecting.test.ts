import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freshSchema, postgresUrl, query } from '../support/postgres.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';
import { cliIn } from './run-cli.ts';

const WITH_SECRETS = `
database: data/queue.db
queues:
  invoices:
    webhook: { url: "\${INVOICES_URL}", secret: "\${INVOICES_SECRET}" }
`;

test('what init makes is served, and the commands work both on it and through the server', async () => {
  const receiver = await startReceiver();
  const { ok, run, json, folder } = cliIn();
  expect(await ok('init')).toMatch(/Wrote reprise.yaml.*npx/s);
  expect(await run('add orders 1')).toMatchObject({ code: 0, stderr: expect.stringContaining('no worker is up') });
  expect(receiver.requests).toEqual([]);

  const token = (await ok('tokens create laptop --role operator')).trim();
  const { url } = await startServe(folder, { ORDERS_URL: receiver.url });
  const remote = cliIn({ REPRISE_TOKEN: token });
  await remote.ok(`--url ${url}/ add orders 2`);
  await waitFor(() => expect(receiver.requests).toHaveLength(2));
  expect(await remote.ok(`queues pause orders --url ${url}`)).toContain('Paused orders');
  expect(await Promise.all([ok('queues'), ok('queues show orders'), json('queues workers')])).toMatchObject([
    expect.stringMatching(/orders +Paused .* webhook/),
    expect.stringContaining('4 retries, after 1m, 5m, 15m, 1h'),
    { items: [{ queues: ['orders'] }] },
  ]);
});

test("the file's database and queues are found without its secrets, which config check asks for", async () => {
  const { ok, refused, run, folder } = cliIn({}, folderWithConfig(WITH_SECRETS));
  mkdirSync(join(folder, 'data'));
  expect(await ok('init')).toMatch(/Kept reprise.yaml.*data\/queue.db/s);
  expect(readFileSync(join(folder, 'reprise.yaml'), 'utf8')).toBe(WITH_SECRETS);
  writeFileSync(join(folder, 'reprise.yaml'), `${WITH_SECRETS}  refunds:\n`);

  const secrets = { INVOICES_URL: 'https://shop.example/hush', INVOICES_SECRET: `whsec_${'A'.repeat(44)}` };
  const [added, unset, valid] = await Promise.all([
    cliIn().ok(['add', 'refunds', '1', '--config', join(folder, 'reprise.yaml')]),
    refused('config check'),
    run('config check', '', secrets),
  ]);
  expect(added).toContain('to refunds');
  expect(unset).toContain('reprise.yaml:5: the variable INVOICES_URL is not set');
  expect(valid).toMatchObject({ code: 0, stdout: expect.stringMatching(/is valid.*invoices +webhook/s) });
  expect(valid.stdout).not.toMatch(/hush|whsec/);
});

test('a variable that only a comment requires keeps its default', async () => {
  const { ok, folder } = cliIn();
  writeFileSync(join(folder, 'reprise.yaml'), `# database: \${DB}\ndatabase: \${DB:-local.db} # or \${DB}\n`);
  expect(await ok('init')).toContain('local.db');
});

test('init says that its next commands need --config for a file of another name', async () => {
  expect(await cliIn().ok('init --config other.yaml')).toContain('Give each of them --config other.yaml');
});

test("a folder's reprise.yaml adds no queue to another database", async () => {
  const other = cliIn();
  await other.ok('init');
  const { json } = cliIn({}, folderWithConfig(WITH_SECRETS));
  expect((await json(`queues --database ${other.folder}/reprise.db`)).items).toMatchObject([{ name: 'orders' }]);
});

test('a typo creates no database, and no error repeats a password', async () => {
  const { refused, folder } = cliIn({}, folderWithConfig(`database: \${QUEUE_DATABASE}`));
  writeFileSync(join(folder, 'empty.db'), '');
  const errors = await Promise.all([
    refused('status'),
    refused('status --database reprise.bd'),
    refused('status --database empty.db'),
    refused('status --database postgres:/app:hunter2@127.0.0.1/app'),
  ]);
  expect(errors).toEqual(
    ['variable QUEUE_DATABASE', 'no Reprise database at', 'not a Reprise database', 'no Reprise database'].map(
      (words) => expect.stringContaining(words),
    ),
  );
  expect(errors.join()).not.toContain('hunter2');
  expect(readdirSync(folder).sort()).toEqual(['empty.db', 'reprise.yaml']);
});

test.skipIf(!postgresUrl)('a typo creates no schema in PostgreSQL', async () => {
  const { url, schema } = freshSchema();
  expect(await cliIn().refused(['status', '--database', url])).toContain(`(schema ${schema})`);
  expect(await query(url, 'select from pg_namespace where nspname = $1', [schema])).toEqual([]);
});

test('a server that is down or is something else is explained, and the token goes nowhere else', async () => {
  const elsewhere = await startReceiver();
  const redirecting = await startReceiver((response) => response.writeHead(302, { location: elsewhere.url }).end());
  const { refused, run } = cliIn({ REPRISE_TOKEN: 'hunter2' });
  const errors = await Promise.all([
    refused(`users --url ${redirecting.url}`),
    refused(`users --url ${elsewhere.url}`, '', { REPRISE_TOKEN: '' }),
    refused(`users --url ${elsewhere.url}`, '', { REPRISE_TOKEN: 'hunter2\nx' }),
    refused(`users --url ${elsewhere.url} --database reprise.db`),
  ]);
  expect(errors).toEqual(
    ['redirects to', 'Set REPRISE_TOKEN', 'no token has', 'not both'].map((words) => expect.stringContaining(words)),
  );
  expect(errors.join()).not.toContain('hunter2');
  expect(elsewhere.requests).toEqual([]);
  const down = await run(`users --json --url http://127.0.0.1:${await closedPort()}`);
  expect({ code: down.code, ...JSON.parse(down.stdout) }).toMatchObject({ code: 1, error: { code: 'unreachable' } });
});

test('a new user or token comes with the name of its database, as a folder may have several', async () => {
  const { ok, run } = cliIn();
  await ok('init --database app.db');
  expect(await ok('users add admin --role admin', 'a long enough password\n')).toMatch(/Added admin.* at .*app\.db/);
  expect((await run('tokens create shop --role producer')).stderr).toMatch(/Made the token shop.* at .*app\.db/);
});
