import { exec } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { databaseBytes, folderWithConfig, runServe, startServe } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';

async function expectRefusal(server: ReturnType<typeof runServe>, says: string) {
  expect(await server.exited).toBe(1);
  expect(server.output).toEqual({ stdout: '', stderr: expect.stringContaining(says) });
  expect(server.output.stderr).toMatch(/^reprise: .*\n$/);
}

async function runPrintedCurl(stdout: string, env = {}) {
  const line = /^ {2}(curl .*)$/m.exec(stdout)?.[1] as string;
  return JSON.parse((await promisify(exec)(line, { env: { PATH: process.env.PATH, ...env } })).stdout);
}

test.each(['file', 'variable', 'flag'])('the %s wins over what comes before it', async (winner) => {
  // A setting that should lose names a port that is taken.
  const [free, taken] = [await closedPort(), (await startReceiver()).port];
  const [port, host] = [
    (source: string) => String(source === winner ? free : taken),
    (source: string) => (source === winner ? '127.0.0.1' : 'localhost'),
  ];
  const folder = folderWithConfig(`{ port: ${port('file')}, host: ${host('file')}, database: file.db }`);
  const variables = { REPRISE_PORT: port('variable'), REPRISE_HOST: host('variable'), REPRISE_DATABASE: 'variable.db' };
  const flags = winner === 'flag' ? ['--port', port('flag'), '--host', host('flag'), '--database', 'flag.db'] : [];
  const { url } = await startServe(folder, winner === 'file' ? { REPRISE_PORT: '' } : variables, flags);
  expect(url).toBe(`http://127.0.0.1:${free}`);
  expect(readdirSync(folder).filter((name) => name.endsWith('.db'))).toEqual([`${winner}.db`]);
});

test('the database is beside the file that --config names', async () => {
  const [folder, elsewhere] = [folderWithConfig(''), tempFolder()];
  await startServe(elsewhere, {}, ['--config', join(folder, 'reprise.yaml')]);
  expect([readdirSync(folder).includes('reprise.db'), readdirSync(elsewhere)]).toEqual([true, []]);
});

test.each([
  ['reprise.yaml:2: unknown name "qeues". Did you mean "queues"?', '\nqeues:', {}, []],
  ['Cannot read other.yaml: there is no such file', '', {}, ['--config', 'other.yaml']],
  ['Invalid --port: must be a port number', '', {}, ['--port', 'http']],
  ['Invalid REPRISE_LOG_LEVEL', '', { REPRISE_LOG_LEVEL: 'loud' }, []],
  ['DLQ_MAX_RETRIES', '', { DLQ_MAX_RETRIES: 'many' }, []],
  ['missing/jobs.db', '', {}, ['--database', 'missing/jobs.db']],
])('it stops with one line: %s', async (says, yaml, env, flags) => {
  await expectRefusal(runServe(folderWithConfig(yaml), env, flags), says);
});

test('a port in use stops it before it makes a database', async () => {
  const folder = tempFolder();
  const { port } = await startReceiver();
  await expectRefusal(runServe(folder, {}, ['--port', String(port)]), `127.0.0.1:${port}: the port is in use`);
  expect(readdirSync(folder)).toEqual([]);
});

test.each([
  ['text', (path: string) => writeFileSync(path, 'Some notes, and no database.\n'.repeat(10))],
  ["another program's database", (path: string) => new Database(path).exec('create table notes (text)').close()],
])('a file that is %s is refused and left as it was', async (_, make) => {
  const folder = tempFolder();
  const path = join(folder, 'reprise.db');
  make(path);
  const before = readFileSync(path);
  await expectRefusal(runServe(folder), 'not a Reprise database');
  expect([readFileSync(path), readdirSync(folder)]).toEqual([before, ['reprise.db']]);
});

test('the first token is shown once and stored hashed, and the curl line works on each start', async () => {
  const folder = folderWithConfig(`queues:\n  "it's a/b $HOME":`);
  const first = await startServe(folder);
  const token = first.token as string;
  const { id } = await runPrintedCurl(first.output.stdout);
  await first.stop();
  expect(databaseBytes(folder)).toContain(createHash('sha256').update(token).digest('hex'));
  expect(databaseBytes(folder) + first.output.stderr).not.toContain(token);

  const second = await startServe(folder);
  expect(second.token).toBeNull();
  expect(await runPrintedCurl(second.output.stdout, { REPRISE_TOKEN: token })).toHaveProperty('id');
  expect((await apiClient(second.url, token).get(`/v1/jobs/${id}`)).json.queue).toBe("it's a/b $HOME");
});

test('REPRISE_ADMIN_TOKEN is accepted, and no token is printed', async () => {
  const env = { REPRISE_ADMIN_TOKEN: 'my-own-token' };
  const { output } = await startServe(folderWithConfig('queues:\n  orders:'), env);
  expect(output.stdout).not.toMatch(/my-own-token|rpt_/);
  expect(await runPrintedCurl(output.stdout, env)).toHaveProperty('id');
});
