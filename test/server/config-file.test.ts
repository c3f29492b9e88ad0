import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSettings } from '../../src/server/settings.ts';
import { folderWithConfig, ROOT } from '../support/server-process.ts';

const SECRET = 'hunter2-hunter2';
const variable = (name: string) => `\${${name}}`;
const inWebhook = (line: string) => `queues:\n  orders:\n    webhook:\n      url: http://127.0.0.1/\n      ${line}\n`;
const read = (yaml: string | Buffer, env = {}) =>
  readSettings({ config: join(folderWithConfig(yaml), 'reprise.yaml') }, env);

test.each([
  ['queues:\n  orders:\n    concurency: 2', 3, 'Did you mean "concurrency"?'],
  ['queues:\n  orders:\n    retry:\n      delays:\n        - 1s\n        - 5', 6, '"5" is not a duration. Write'],
  [`\nlease: ${variable('SECRET')}`, 2, 'lease: the value is not a duration'],
  [`\nport: ${variable('SECRET')}`, 2, 'must be a port number'],
  [inWebhook(`secret: ${variable('UNSET')}`), 5, 'the variable UNSET is not set. Set it'],
  [inWebhook(`secret: ${variable('not a name')}`), 5, 'write a variable as'],
  [inWebhook(`secret: ${SECRET}`), 5, 'openssl rand'],
  [inWebhook(`secret: !${SECRET}`), 5, 'in quotes'],
  [inWebhook(`secret: *${SECRET}`), 5, 'in quotes'],
  [inWebhook(`secret: |${SECRET}`), 5, 'in quotes'],
  [inWebhook(`secret: ${SECRET}: a`), 5, 'in quotes'],
  [inWebhook(`headers: { X-Key: ${variable('SECRET')} }`), 5, 'in quotes'],
  [inWebhook(`headers: { X-Key:${SECRET} }`), 5, 'a space after the colon'],
  [inWebhook(`headers: { X-Key: a,${SECRET} }`), 5, 'in quotes'],
  [inWebhook('headers: { Webhook-Id: a }'), 5, 'is set by Reprise'],
  ['queues:\n\torders:', 2, 'Use spaces'],
  ['schedules:\n  nightly:\n    cron: 0 2 * * *', 2, 'schedules.nightly.queue: is required'],
  ['port: 1\nport: 2', 2, 'given twice'],
  ['queues:\n  orders:\n    <<: 5', 3, 'takes a map'],
  ['queues:\n  orders: &a\n    <<: *a', 3, 'inside its anchor'],
])('%j is refused at line %i with a fix, and no secret', (yaml, line, fix) => {
  const reading = () => read(yaml, { SECRET });
  expect(reading).toThrow(`reprise.yaml:${line}: `);
  expect(reading).toThrow(fix);
  expect(reading).not.toThrow('hunter2');
});

test('variables fill in text and numbers, have defaults, and are never read as YAML', () => {
  const headers = { A: variable('TEXT'), B: variable('UNSET:-b'), C: variable('UNSET:-'), D: `$${variable('TEXT')}` };
  const yaml = `port: ${variable('PORT')}\n${inWebhook(`headers: ${JSON.stringify(headers)}`)}`;
  const { port, queues } = read(yaml, { PORT: '80', TEXT: '"a": [$& #' });
  expect(port).toBe(80);
  expect(queues.get('orders')?.webhook?.headers).toStrictEqual({ A: '"a": [$& #', B: 'b', D: variable('TEXT') });
});

test('any number of queues can share an anchor', () => {
  const others = Array.from({ length: 150 }, (_, index) => `  q${index}: { <<: *shared }\n`);
  const { queues } = read(`queues:\n  first: &shared { timeout: 5s }\n${others.join('')}`);
  expect(queues.get('q149')).toEqual({ timeout: 5000 });
});

test('the starter file reads the same with other line endings, and an empty file is fine', () => {
  const starter = readFileSync(join(ROOT, 'reprise.yaml'), 'utf8');
  const { queues } = read(starter);
  expect(queues.get('orders')?.webhook).toEqual({ url: 'http://127.0.0.1:7374/orders' });
  expect(read(`\ufeff${starter.replaceAll('\n', '\r\n')}`).queues).toEqual(queues);
  expect(read(starter.replaceAll('\n', '\r')).queues).toEqual(queues);
  expect(() => read(Buffer.from(`\ufeff${starter}`, 'utf16le'))).toThrow('Save it as UTF-8');
  expect(read('# Nothing yet\n')).toMatchObject({ host: '127.0.0.1', port: 7373, logLevel: 'info' });
});
