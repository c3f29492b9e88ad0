import { expect, it } from 'vitest';
import { findLevels } from '../../chaos/soak/levels.ts';

const MIB = 2 ** 20;

it.each([
  ['rows that come and go', 'rows', 'reprise_jobs', (at) => 4000 + ((at * 40_000) % 2000), 'level'],
  ['bytes that stop growing early', 'bytes', 'reprise_jobs', (at) => Math.min(at, 0.3) * 50 * MIB, 'level'],
  ['a table that is never pruned', 'rows', 'reprise_errors', (at) => at * 500, 'grows'],
  ['a table that bloats', 'bytes', 'reprise_live', (at) => at * 3 * MIB, 'grows'],
  ['a leak', 'memory', 'worker-1', (at) => (150 + at * 50) * MIB, 'grows'],
  ['a WAL that never starts over', 'wal', 'WAL', (at) => at * 200 * MIB, 'grows'],
  ['the audit log', 'rows', 'reprise_audit', (at) => at * 10_000, 'by design'],
])('judges %s', (_, kind, name, valueAt, verdict) => {
  const samples = Array.from({ length: 240 }, (_, index) => index / 240).map((at) => ({
    at,
    readings: [{ kind, name, value: valueAt(at) }],
  }));
  expect(findLevels(samples)).toMatchObject([{ kind, name, verdict }]);
});

it('does not pass a soak that never came to its last part', () => {
  expect(findLevels([{ at: 0.5, readings: [{ kind: 'wal', name: 'WAL', value: 0 }] }])).toMatchObject([
    { verdict: 'grows' },
  ]);
});
