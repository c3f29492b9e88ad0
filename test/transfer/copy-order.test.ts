import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createTestReprise } from '../../src/testing/index.ts';
import { numbers } from '../support/live-reprise.ts';
import { freshSchema, postgresUrl } from '../support/postgres.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { runDb } from './db-command.ts';

it.skipIf(!postgresUrl)('db copy keeps groups, pauses and order, and later adds go after the copied jobs', async () => {
  const [from, { url }] = [join(tempFolder(), 'reprise.db'), freshSchema()];
  const placement = { group: 'acme', orderKey: 'o-1' };
  const file = await createTestReprise({ database: from });
  const before = file.queue('hooks', { groups: true });
  const dead = await before.addFailed(0, { message: 'Refused', permanent: true }, placement);
  await before.addMany(numbers(20).slice(1), placement);
  const paused = await before.add('paused', { group: 'globex' });
  await file.dlq.pauseGroup('hooks', 'globex');
  await file.close();
  const { code, stderr } = await runDb('copy', '--from', from, '--to', url);
  expect(code, stderr).toBe(0);

  const copy = await createTestReprise({ database: url });
  onTestFinished(() => copy.close());
  const hooks = copy.queue('hooks', { groups: true });
  const runs: unknown[] = [];
  hooks.work(({ payload }) => void runs.push(payload));
  await hooks.add(20, placement);
  await copy.advance('1h');
  expect(runs).toEqual([]);
  expect(await copy.job(paused.id)).toMatchObject({ group: 'globex', held: 'group_paused' });
  await copy.dlq.replay(dead.id);
  await copy.advance('1h');
  expect(runs).toEqual(numbers(21));
});
