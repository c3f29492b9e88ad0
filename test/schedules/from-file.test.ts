import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { declareFile, writeFileHeartbeat } from '../../src/server/declare-file.ts';
import { readSettings } from '../../src/server/settings.ts';
import { type Instance, openInstance } from '../conformance/instance.ts';
import { SMTP_PASSWORD, startMailServer } from '../support/mail-server.ts';
import { databaseBytes, folderWithConfig, startServe } from '../support/server-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

const settingsOf = (yaml: string) =>
  readSettings({ config: join(folderWithConfig(yaml), 'reprise.yaml') }, { TOKEN: 'secret' });

it('runs a failing command from the file until it is suspended, mails, and can be resumed', async () => {
  const box = await startMailServer();
  const folder = folderWithConfig(`
queues:
  import: { steps: [{ name: load, command: [./load.sh] }] }
schedules:
  often: { queue: import, cron: "* * * * * *", retries: 0, suspendAfter: 2, notify: [ops], payload: { full: true } }
channels:
  ops: { email: { url: "\${SMTP_URL}", from: reprise@shop.example, to: [ops@shop.example] } }
`);
  writeFileSync(join(folder, 'load.sh'), '#!/bin/sh\n[ -e fixed ] || exit 7\ncat > loaded\n', { mode: 0o755 });
  const server = await startServe(folder, { SMTP_URL: box.email.url, PATH: process.env.PATH ?? '' });
  const path = '/v1/admin/schedules/often';
  await waitFor(() => expect(box.subjects()).toContain('The schedule often is suspended'));
  expect(box.mails.at(-1)?.text).toContain(`${server.url}/#/`);
  expect((await server.get(path)).json).toMatchObject({ status: 'suspended', source: 'file', failures: 2 });
  for (const method of ['PATCH', 'DELETE'])
    expect((await server.send(method, path, {})).json.error.code).toBe('read_only');

  writeFileSync(join(folder, 'fixed'), '');
  await server.post(`${path}/resume`);
  await waitFor(() => expect(box.subjects()).toContain('The schedule often has recovered'));
  await waitFor(() => expect(readFileSync(join(folder, 'loaded'), 'utf8')).toBe('{"full":true}'));
  expect(await server.stop()).toBe(0);
  expect(databaseBytes(folder) + server.output.stderr).not.toContain(encodeURIComponent(SMTP_PASSWORD));
});

it.each([
  ['cron: "0 0 30 2 *"', 'schedules.s.cron: cannot use the cron "0 0 30 2 *"'],
  ['timezone: Europe/Berlim', 'there is no time zone "Europe/Berlim"'],
  ['retries: 5', 'schedules.s.retries: must be 0, 1, 2 or 3'],
  ['notify: [opps]', 'there is no channel "opps". Did you mean "ops"?'],
  ['queue: import', 'there is no queue "import". Did you mean "imports"?'],
  [`payload: { auth: ["\${TOKEN}"] }`, 'a payload is stored and shown'],
  ['payload: { id: 9007199254740993 }', 'a number this long would lose digits'],
])('refuses %s with its line', (line, words) => {
  const others = ['queue: imports', 'cron: "@daily"'].filter((other) => other.split(':')[0] !== line.split(':')[0]);
  const yaml = `queues: { imports: }\nchannels: { ops: { slack: { url: "https://a.example" } } }\nschedules:\n  s:\n    ${[line, ...others].join('\n    ')}`;
  expect(() => settingsOf(yaml)).toThrow(words);
  expect(() => settingsOf(yaml)).toThrow('reprise.yaml:5:');
});

it.each([
  ['{ name: a, command: ./run.sh --fast }', 'command: must be a list'],
  ['{ name: a, command: [sleep, 5] }', 'Put a number, true or false in quotes'],
  ['{ name: a }', 'give either a command or a webhook'],
  ['{ name: a, command: [a] }, { name: a, command: [b] }', 'two steps are named "a"'],
  ['{ name: a, webhook: { url: "https://a.example" }, cwd: / }', 'cwd: is only for a command'],
])('refuses the steps %s', (steps, words) => {
  expect(() => settingsOf(`queues: { flow: { steps: [${steps}] } }`)).toThrow(words);
});

describeEachAddressableStore("A file's schedules and channels", (store) => {
  const FULL = `
queues: { imports: }
channels: { ops: { slack: { url: "http://127.0.0.1:1" }, events: [] } }
schedules: { a: { queue: imports, cron: "@hourly" }, b: { queue: imports, cron: "@daily" } }`;
  async function boot(instance: Instance, yaml: string) {
    const server = await instance.another();
    await declareFile(server.reprise, settingsOf(yaml));
    return server.reprise;
  }
  const namesIn = async ({ reprise }: Instance) =>
    [await reprise.schedules.list(), await reprise.notifications.channels()].flatMap(({ items }) =>
      items.map(({ name }) => name),
    );

  it('fire only where they are declared, and go when a server starts without them', async () => {
    const app = await openInstance(store);
    await app.reprise.schedule('code', { queue: 'imports', cron: '@yearly' });
    await (await boot(app, FULL)).close();
    await app.reprise.advance('2h');
    expect([await namesIn(app), (await app.dlq.jobs()).total]).toEqual([['a', 'b', 'code', 'ops'], 0]);
    await (await boot(app, '{}')).advance('2h');
    expect([await namesIn(app), (await app.dlq.jobs()).total]).toEqual([['code'], 0]);
  });

  it('come back as they were while a server with another file has them, and go after it', async () => {
    const app = await openInstance(store);
    const server = await boot(app, FULL);
    await server.schedules.pause('b');
    const newer = await boot(app, '{}');
    await writeFileHeartbeat(server, settingsOf(FULL));
    await writeFileHeartbeat(newer, settingsOf('{}'));
    await server.advance('1h');
    expect([await namesIn(app), (await app.dlq.jobs()).total]).toEqual([['a', 'b', 'ops'], 1]);
    expect((await server.schedules.get('b')).status).toBe('paused');
    await writeFileHeartbeat(newer, settingsOf('{}'));
    expect(await namesIn(app)).toEqual([]);
  });
});
