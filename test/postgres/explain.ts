import { onTestFinished } from 'vitest';
import type { Driver } from '../../src/store/driver.ts';
import { Connections } from '../../src/store/postgres/connections.ts';
import { DatabaseClock } from '../../src/store/postgres/database-clock.ts';
import { runTransaction } from '../../src/store/postgres/transaction.ts';
import { plain, translate } from '../../src/store/postgres/translate.ts';

// biome-ignore lint/suspicious/noExplicitAny: EXPLAIN's output has no fixed shape.
type PlanNode = Record<string, any>;

/** What one statement did, by the server's own count. */
export interface Effort {
  readonly text: string;
  /** The most rows that any one step went through. */
  readonly rows: number;
  readonly pages: number;
}

function mostRows(node: PlanNode): number {
  const each = node['Actual Rows'] + (node['Rows Removed by Filter'] ?? 0) + (node['Rows Removed by Join Filter'] ?? 0);
  return Math.max(each * node['Actual Loops'], ...(node.Plans ?? []).map(mostRows));
}

/** Measures the transactions of a wrapped driver, by first running each under EXPLAIN ANALYZE and rolling it back. */
export function explainer(url: string, schema: string) {
  const connections = new Connections(url);
  onTestFinished(() => connections.close());
  let efforts: Effort[] | null = null;
  return {
    wrap: (driver: Driver): Driver => ({
      ...driver,
      async run(mode, statements) {
        if (efforts) {
          const queries = statements.map((statement) => translate(statement, schema));
          const explained = queries.map(({ text, values }) => ({
            text: `explain (analyze, buffers, timing off, format json) ${text}`,
            values,
          }));
          const plans = await runTransaction(connections, new DatabaseClock(), mode, [...explained, plain('rollback')]);
          for (const [index, { text }] of queries.entries()) {
            const [{ Plan }] = JSON.parse(plans[index][0]['QUERY PLAN'] as string);
            efforts.push({ text, rows: mostRows(Plan), pages: Plan['Shared Hit Blocks'] + Plan['Shared Read Blocks'] });
          }
        }
        return driver.run(mode, statements);
      },
    }),
    async measure(work: () => Promise<unknown>) {
      const measured: Effort[] = [];
      efforts = measured;
      await work();
      efforts = null;
      return measured;
    },
  };
}
