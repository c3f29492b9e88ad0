import fc from 'fast-check';
import { expect, it } from 'vitest';
import { TRANSITIONS, UNDO_TARGETS } from '../../src/core/jobs/transitions.ts';
import { openInstance } from '../conformance/instance.ts';
import { seeded } from '../support/seeded.ts';
import { describeEachStore } from '../support/stores.ts';
import { commands } from './commands.ts';
import { Model, TTL_MS, WAITS } from './model.ts';

// Only a bridge makes a message return, and the tests of bridges cover that.
const TABLE = Object.entries(TRANSITIONS)
  .filter(([event]) => event !== 'returnLate')
  .flatMap(([event, row]) => Object.entries(row).map(([from, to]) => `${event}: ${from} -> ${to}`))
  .concat(UNDO_TARGETS.map((to) => `undo: discarded -> ${to}`));

describeEachStore('Random histories', (store) => {
  it('agree with the model, and take exactly the transitions in the table', { timeout: 300_000 }, async () => {
    const instance = await openInstance(store);
    const transitions = new Set<string>();
    let runs = 0;
    await fc.assert(
      fc.asyncProperty(fc.commands(commands, { maxCommands: 200, size: 'max' }), async (sequence) => {
        const queue = `run ${++runs}`;
        instance.reprise.queue(queue, { retry: { delays: WAITS, ttl: TTL_MS } });
        const model = new Model(instance.clock.now(), transitions);
        await fc.asyncModelRun(() => ({ model, real: { ...instance, queue, claims: [] } }), sequence);
        for (const { id, outcomes } of model.jobs.values()) {
          expect((await instance.reprise.job(id))?.history.map(({ outcome }) => outcome)).toEqual(outcomes);
        }
      }),
      { ...seeded(12), unbiased: true },
    );
    expect([...transitions].sort()).toEqual(TABLE.sort());
  });
});
