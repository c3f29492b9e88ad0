import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { createReprise } from '../../src/index.ts';
import { MemoryBroker } from '../support/memory-broker.ts';
import { ROOT } from '../support/server-process.ts';
import { visitor } from '../support/visitor.ts';

const promtool = inject('promtool');
const CASES = join(import.meta.dirname, 'alert-cases.yml');
const rules = readFileSync(join(ROOT, 'deploy/prometheus-alerts.yml'), 'utf8');

test.skipIf(!promtool)('every alert fires when it should, and not before', () => {
  const { status, stdout, stderr } = spawnSync(promtool as string, ['test', 'rules', CASES], { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
  const namesAfter = (key: string, text: string) => new Set(text.match(new RegExp(`(?<=${key}: )\\w+`, 'g')));
  expect(namesAfter('alertname', readFileSync(CASES, 'utf8'))).toEqual(namesAfter('- alert', rules));
});

test('the rules use only metrics and labels that the server has', async () => {
  const reprise = await createReprise({ database: ':memory:' });
  onTestFinished(() => reprise.close());
  reprise.queue('hooks', { breaker: true });
  reprise.queue('billing', { bridge: new MemoryBroker().bridge() });
  await reprise.schedules.create({ name: 'nightly', queue: 'hooks', cron: '0 3 * * *' });
  const handler = createHandler(reprise, { authorize: () => ({ name: 'prometheus', role: 'viewer' }) });
  const { text: metrics } = await visitor(handler).get('/metrics');
  const used = [...rules.matchAll(/by \(job, ([\w, ]+)\) \((?:increase\()?(reprise_\w+)/g)];
  expect(used).toHaveLength(rules.match(/reprise_\w+/g)?.length ?? -1);
  for (const [, labels, name] of used)
    for (const label of labels.split(', ')) expect(metrics).toMatch(new RegExp(`^${name}\\{[^}]*\\b${label}=`, 'm'));
});
