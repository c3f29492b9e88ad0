import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Snooze } from '../../../src/index.ts';
import { seeded } from '../../support/seeded.ts';
import { describeEachStore } from '../../support/stores.ts';
import { openInstance } from '../instance.ts';

/** A step, how it ends on its first runs, and the stages of the steps inside it. A stage's steps run in parallel. */
interface Plan {
  troubles: ('throw' | 'snooze')[];
  stages: Plan[][];
}

const stagesOf = (depth: number): fc.Arbitrary<Plan[][]> =>
  fc.array(
    fc.array(
      fc.record({
        troubles: fc.array(fc.constantFrom('throw' as const, 'snooze' as const), { maxLength: 1 }),
        stages: depth === 0 ? fc.constant([]) : stagesOf(depth - 1),
      }),
      { minLength: 1, maxLength: 2 },
    ),
    { maxLength: 2 },
  );

describeEachStore('Any tree of steps', (store) => {
  it('finishes, and never runs a step that has succeeded', async () => {
    const { reprise } = await openInstance(store);
    const trees = fc.sample(stagesOf(1), seeded(15));
    const succeeded: string[] = [];
    const queue = reprise.queue<number>('trees', { resume: true, retry: { every: 0, maxRetries: 50 } });
    queue.work(async (job) => {
      async function runStages(stages: Plan[][], above: string): Promise<void> {
        for (const [stage, plans] of stages.entries())
          await Promise.all(plans.map((plan, index) => runStep(plan, `${above}/${stage}.${index}`)));
      }
      async function runStep({ troubles, stages }: Plan, name: string) {
        const result = await job.step(name, async () => {
          await runStages(stages, name);
          const trouble = troubles.shift();
          if (trouble) throw trouble === 'throw' ? new Error('down') : new Snooze(1);
          succeeded.push(`${job.id} ${name}`);
          return name;
        });
        expect(result).toBe(name);
      }
      await runStages(trees[job.payload] ?? [], '');
    });
    await queue.addMany(trees.keys());
    await reprise.advance('1m');

    const count = (stages: Plan[][]): number => stages.flat().reduce((sum, plan) => sum + 1 + count(plan.stages), 0);
    expect(succeeded).toHaveLength(count(trees.flat()));
    expect(new Set(succeeded).size).toBe(succeeded.length);
    const stats = await reprise.dlq.stats();
    expect(stats.succeeded + stats.resolved).toBe(trees.length);
    expect(stats.resolved).toBeGreaterThan(0);
  });
});
