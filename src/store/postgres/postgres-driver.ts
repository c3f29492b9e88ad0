import { RepriseError } from '../../core/reprise-error.ts';
import { Conflict, type Driver, type Mode } from '../driver.ts';
import type { Row } from '../statement.ts';
import { binaryArray } from './binary-array.ts';
import { Connections, type PostgresPool } from './connections.ts';
import { DatabaseClock } from './database-clock.ts';
import { explainError, sqlStateOf } from './explain-error.ts';
import { HintListener, HintSender } from './hints.ts';
import { type PostgresClient, sendAll } from './pipeline.ts';
import { postgresDialect } from './postgres-dialect.ts';
import { plain, runTransaction } from './transaction.ts';
import { type Query, translate } from './translate.ts';

const DEADLOCK = '40P01';
const NO_TRANSACTION = '25P01';
const DEADLOCK_TRIES = 5;

/** A driver for PostgreSQL 15 or later. `schema` must be a plain identifier. `now` replaces the database's clock. */
export function postgresDriver(source: string | PostgresPool, schema: string, now?: () => number): Driver {
  const connections = new Connections(source);
  const clock = new DatabaseClock();
  /** Marks this driver's own hints, which its process has acted on already. */
  const origin = `${crypto.randomUUID()} `;
  const notify = (queues: readonly string[], from: string): Query => ({
    text: 'select pg_notify($1, hint) from unnest($2::text[]) as hint',
    values: [schema, binaryArray({ name: 'hint', type: 'text', values: queues.map((queue) => from + queue) })],
  });
  const sender = new HintSender((queues) => transact('write', [notify(queues, origin)]));
  let listener: HintListener | undefined;
  let closed = false;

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
    async run(mode, statements) {
      if (closed) throw new RepriseError('closed', 'Reprise has been closed.');
      return transact(
        mode,
        statements.map((statement) => translate(statement, schema)),
      );
    },
    runInside(transaction, statements, hintQueue) {
      const queries = statements.map((statement) => translate(statement, schema));
      return runInSavepoint(
        transaction as PostgresClient,
        hintQueue ? [...queries, notify([hintQueue], ' ')] : queries,
      );
    },
    hints: {
      send: (queue) => void (closed || sender.add(queue)),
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

/** The savepoint keeps a failure from spoiling the caller's transaction, and proves that there is one. */
async function runInSavepoint(client: PostgresClient, queries: readonly Query[]): Promise<Row[][]> {
  const notATransaction = new RepriseError(
    'invalid_input',
    'transaction must be a pg client on which BEGIN has been run.',
  );
  if (!('connection' in Object(client))) throw notATransaction;
  try {
    return (await sendAll(client, [plain('savepoint reprise'), ...queries, plain('release reprise')])).slice(1);
  } catch (error) {
    if (sqlStateOf(error) === NO_TRANSACTION) throw notATransaction;
    await sendAll(client, [plain('rollback to reprise'), plain('release reprise')]).catch(() => {});
    const explained = explainError(error);
    // The caller's own handling knows the driver's errors, a serialization failure above all.
    throw explained instanceof Conflict ? explained : error;
  }
}
