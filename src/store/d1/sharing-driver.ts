import { hasCode } from '../../core/reprise-error.ts';
import type { Driver } from '../driver.ts';
import type { Row, Statement } from '../statement.ts';
import { StatementConflict } from './d1-driver.ts';

interface Call {
  readonly statements: readonly Statement[];
  readonly resolve: (rows: Row[][]) => void;
  readonly reject: (error: unknown) => void;
}

/**
 * Sends the calls that are made together to D1 as one batch, which counts as one query. So tasks that run side by side
 * cost only as many queries as the longest of them. Each call still succeeds or fails by itself.
 */
export function sharingDriver(driver: Driver): Driver {
  const waiting: Call[] = [];
  let sending = false;

  async function sendAll(): Promise<void> {
    sending = true;
    do {
      // Yield first, so that the callers who just got their results can add their next calls to this batch.
      await new Promise((resolve) => setTimeout(resolve, 0));
      if (waiting.length > 0) await send(waiting.splice(0));
    } while (waiting.length > 0);
    sending = false;
  }

  async function send(calls: readonly Call[]): Promise<void> {
    try {
      const results = await driver.run(
        'write',
        calls.flatMap(({ statements }) => statements),
      );
      for (const { statements, resolve } of calls) resolve(results.splice(0, statements.length));
    } catch (error) {
      if (calls.length === 1 || hasCode(error, 'unavailable') || hasCode(error, 'closed')) {
        for (const { reject } of calls) reject(error);
      } else if (error instanceof StatementConflict) {
        let end = 0;
        const loser = calls.find(({ statements }) => {
          end += statements.length;
          return error.index < end;
        });
        for (const call of loser ? [loser] : calls) call.reject(error);
        if (loser) waiting.unshift(...calls.filter((call) => call !== loser));
      } else {
        await send(calls.slice(0, calls.length >> 1));
        await send(calls.slice(calls.length >> 1));
      }
    }
  }

  return {
    ...driver,
    run: (_mode, statements) =>
      new Promise((resolve, reject) => {
        waiting.push({ statements, resolve, reject });
        if (!sending) void sendAll();
      }),
  };
}
