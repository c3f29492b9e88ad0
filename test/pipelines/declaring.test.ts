import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSettings } from '../../src/server/settings.ts';
import { cliIn } from '../cli/run-cli.ts';
import { folderWithConfig } from '../support/server-process.ts';
import { startShop, WRITE_KEY } from './shop-pipeline.ts';

const SHOP = `queues: { a: , b: , "pipeline:taken": }
pipelines:
  shop: { writeKey: ${WRITE_KEY}, destinations: [a, { queue: b, types: [track], events: [Paid, Sent] }] }
`;

test.each([
  ['app', WRITE_KEY, ['a'], 5, 'the pipeline "shop" has the same key'],
  ['app', `${WRITE_KEY}:2`, ['a'], 5, 'no space or colon'],
  ['app', 'key', ['a', 'bb'], 8, 'there is no queue "bb". Did you mean "b"?'],
  ['app', 'key', ['a', { queue: 'a', events: ['Paid'] }], 8, '"a" is listed twice'],
  ['app', 'key', [{ queue: 'a', event: ['Paid'] }], 7, 'Did you mean "events"?'],
  ['app', 'key', [{ queue: 'a', events: [] }], 7, 'Leave it out to take all'],
  ['app', 'key', [{ queue: 'a', types: ['Track'] }], 7, '"track"'],
  ['taken', 'key', ['a'], 4, 'needs the queue name "pipeline:taken"'],
])(
  '%s with %s and %j is refused in code, and in the file at line %i',
  async (name, writeKey, destinations, line, fix) => {
    const items = destinations.map((item) => `      - ${JSON.stringify(item)}\n`).join('');
    const folder = folderWithConfig(`${SHOP}  ${name}:\n    writeKey: ${writeKey}\n    destinations:\n${items}`);
    const inFile = () => readSettings({ config: join(folder, 'reprise.yaml') }, {});
    const { reprise } = await startShop({ queues: { a: {}, b: {}, 'pipeline:taken': {} } });
    const inCode = () => reprise.pipeline(name, { writeKey, destinations: destinations as string[] });
    expect(inFile).toThrow(`reprise.yaml:${line}: `);
    for (const declare of [inFile, inCode]) {
      expect(declare).toThrow(fix);
      expect(declare).not.toThrow(WRITE_KEY);
    }
  },
);

test('a pipeline is declared once, and in the file needs a write key', async () => {
  const { reprise } = await startShop();
  expect(() => reprise.pipeline('shop', { destinations: ['a'] })).toThrow('declared already');
  const config = join(folderWithConfig(`${SHOP}  app: { destinations: [a] }`), 'reprise.yaml');
  expect(() => readSettings({ config }, {})).toThrow('reprise.yaml:4: pipelines.app: needs a writeKey');
});

test('reprise config check lists the pipelines, without their keys', async () => {
  const { ok } = cliIn({}, folderWithConfig(SHOP));
  const [shown, json] = await Promise.all([ok('config check'), ok('config check --json')]);
  expect(shown).toMatch(/shop +a, b \(only track, "Paid" or "Sent"\)/);
  expect(JSON.parse(json).pipelines).toMatchObject([{ name: 'shop', destinations: [{ queue: 'a' }, { queue: 'b' }] }]);
  expect(shown + json).not.toContain(WRITE_KEY);
});
