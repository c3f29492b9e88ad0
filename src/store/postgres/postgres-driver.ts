import { RepriseError } from '../../core/reprise-error.ts';
import type { Driver, Mode } from '../driver.ts';
import type { PostgresPool } from '../handles.ts';
import type { Row, Statement } from '../statement.ts';
import { binaryArray } from './binary-array.ts';
import { CallersTransactions } from './callers-transactions.ts';
import { Connections } from './connections.ts';
import { DatabaseClock } from './database-clock.ts';
import { explainError, sqlStateOf } from './explain-error.ts';
import { HintListener, HintSender } from './hints.ts';
import { runInParts } from './in-parts.ts';
import { postgresDialect } from './postgres-dialect.ts';
import { stalledWriterSweep } from './stalled-writers.ts';
import { runTransaction } from './transaction.ts';
import { type EncodeArray, type Query, translate } from './translate.ts';

const DEADLOCK = '40P01';
const DEADLOCK_TRIES = 5;

/** A driver for PostgreSQL 15 or later. `schema` must be a plain identifier. `now` replaces the database's clock. */
export function postgresDriver(source: string | PostgresPool, schema: string, now?: () => number): Driver {
  const connections = new Connections(source, () => listener?.giveUpConnection());
  const clock = new DatabaseClock();
  /**
   * A prefix for the hints that this driver sends. It ignores those hints, because its process already knows about the
   * work.
   */
  const origin = `${crypto.randomUUID()} `;
  const notify = (queues: readonly string[], from: string, encodeArray: EncodeArray = binaryArray): Query => ({
    text: 'select pg_notify($1, hint) from unnest($2::text[]) as hint',
    values: [schema, encodeArray({ name: 'hint', type: 'text', values: queues.map((queue) => from + queue) })],
  });
  const sender = new HintSender((queues) => transact('write', [notify(queues, origin)]));
  const callers = new CallersTransactions(schema, (query) => transact('read', [query]));
  const sweep = stalledWriterSweep((query) => transact('read', [query]));
  let listener: HintListener | undefined;
  let closed = false;

  function toQueries(statements: readonly Statement[], encodeArray?: EncodeArray): Query[] {
    if (closed) throw new RepriseError('closed', 'Reprise has been closed.');
    return statements.map((statement) => translate(statement, schema, encodeArray));
  }

  async function transact(mode: Mode, queries: readonly Query[]): Promise<Row[][]> {
    for (let tries = 1; ; tries++) {
      try {
        return await runTransaction(connections, clock, mode, queries);
      } catch (error) {
        if (sqlStateOf(error) !== DEADLOCK || tries === DEADLOCK_TRIES) throw explainError(error);
      }
    }
  }

  return {
    dialect: postgresDialect(schema),
    now: now ?? clock.now,
    run: (mode, statements) =>
      runInParts(statements, (parts) => {
        const queries = toQueries(parts);
        sweep();
        return transact(mode, queries);
      }),
    runInside: (transaction, statements, hintQueue) =>
      runInParts(statements, (parts) =>
        callers.run(transaction, (encodeArray) => [
          ...toQueries(parts, encodeArray),
          ...(hintQueue ? [notify([hintQueue], ' ', encodeArray)] : []),
        ]),
      ),
    hints: {
      send: (queue) => void (closed || sender.add(queue)),
      isListening: () => listener?.listening ?? false,
      listen(onHint) {
        listener ??= new HintListener(connections.config, schema, (hint) => {
          if (!hint.startsWith(origin)) onHint(hint.slice(hint.indexOf(' ') + 1));
        });
      },
    },
    async close() {
      if (closed) return;
      closed = true;
      await Promise.all([listener?.close(), sender.close()]);
      await connections.close();
    },
  };
}
