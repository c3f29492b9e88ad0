import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openInstance } from '../conformance/instance.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

it('lets an optional option be undefined under exactOptionalPropertyTypes', () => {
  const tsc = join(import.meta.dirname, '../../node_modules/typescript/bin/tsc');
  const cwd = join(import.meta.dirname, 'undefined-options');
  const { stdout, status } = spawnSync(process.execPath, [tsc], { cwd, encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});

const unset = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, undefined]));

describeEachAddressableStore('An option that is undefined', (store) => {
  it('is as one that is left out', async () => {
    const { reprise, dlq } = await openInstance(store);
    const url = 'http://127.0.0.1:1';
    reprise.queue('plain', { webhook: { url } });
    reprise.queue('unset', {
      ...unset(
        'lease retention maxPayloadBytes concurrency timeout rateLimit steps destination vendor searchKeys schema',
      ),
      webhook: { url, ...unset('secret headers permanentStatuses') },
      retry: unset('delays every exponential maxRetries ttl jitter'),
      breaker: unset('failures cooldown maxCooldown'),
    });
    expect(await dlq.queue('unset')).toEqual({ ...(await dlq.queue('plain')), name: 'unset' });

    const needed = { queue: 'plain', cron: '@daily' };
    const optional = unset('timezone payload retries suspendAfter notify');
    const plain = await reprise.schedule('plain', needed);
    expect(await reprise.schedules.create({ name: 'unset', ...needed, ...optional })).toEqual({
      ...plain,
      name: 'unset',
      source: 'api',
    });
    const changed = await reprise.schedules.update('unset', { retries: 1, payload: 7 });
    expect(await reprise.schedules.update('unset', { ...optional, ...unset('queue cron') })).toEqual(changed);
  });
});
