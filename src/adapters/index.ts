// Each library is described by the few members that are used, so that neither it nor its types need to be installed.
import { type SqlTransaction, transactionAdapter } from './transaction-adapter.ts';

export type { SqlTransaction } from './transaction-adapter.ts';

interface PrismaTransaction {
  $queryRawUnsafe(sql: string, ...params: string[]): PromiseLike<unknown>;
  readonly $disconnect?: unknown;
}

/** Adapts the `tx` of Prisma's `prisma.$transaction(async (tx) => …)`. */
export const fromPrisma: (transaction: PrismaTransaction) => SqlTransaction = transactionAdapter<PrismaTransaction>({
  usage: 'fromPrisma takes a transaction: the tx of prisma.$transaction(async (tx) => …), not the client itself.',
  isTransaction: (given) => typeof given.$queryRawUnsafe === 'function' && given.$disconnect === undefined,
  ended: /Transaction (already closed|not found)/,
  query: (transaction, sql, params) => transaction.$queryRawUnsafe(sql, ...params),
});

interface DrizzleTransaction {
  execute(query: never): PromiseLike<unknown>;
  rollback(): unknown;
}

/** Adapts the `tx` of Drizzle's `db.transaction(async (tx) => …)`, on any of its PostgreSQL drivers. */
export const fromDrizzle: (transaction: DrizzleTransaction) => SqlTransaction = transactionAdapter<DrizzleTransaction>({
  usage: 'fromDrizzle takes a transaction: the tx of db.transaction(async (tx) => …), not the database itself.',
  isTransaction: (given) => typeof given.execute === 'function' && typeof given.rollback === 'function',
  ended: /The transaction has ended/,
  // Drizzle asks a query for its text and parameters through these two methods, so its `sql` tag is not needed.
  query: (transaction, sql, params) =>
    transaction.execute({ getSQL: () => ({ toQuery: () => ({ sql, params }) }) } as never),
});

interface KyselyTransaction {
  readonly isTransaction: boolean;
  executeQuery(query: never): PromiseLike<unknown>;
}

/** Adapts the `trx` of Kysely's `db.transaction().execute(async (trx) => …)` or `db.startTransaction()`. */
export const fromKysely: (transaction: KyselyTransaction) => SqlTransaction = transactionAdapter<KyselyTransaction>({
  usage:
    'fromKysely takes a transaction: the trx of db.transaction().execute(async (trx) => …), not the database itself.',
  isTransaction: (given) => typeof given.executeQuery === 'function' && given.isTransaction === true,
  ended: /Transaction is already/,
  query: (transaction, sql, parameters) =>
    transaction.executeQuery({
      sql,
      parameters,
      query: { kind: 'RawNode', sqlFragments: [sql], parameters: [] },
      queryId: { queryId: 'reprise' },
    } as never),
});

interface KnexTransaction {
  readonly isTransaction?: boolean | undefined;
  raw(sql: string, bindings: string[]): PromiseLike<unknown>;
}

/** Adapts the `trx` of Knex's `knex.transaction(async (trx) => …)`. */
export const fromKnex: (transaction: KnexTransaction) => SqlTransaction = transactionAdapter<KnexTransaction>({
  usage: 'fromKnex takes a transaction: the trx of knex.transaction(async (trx) => …), not knex itself.',
  isTransaction: (given) => typeof given.raw === 'function' && given.isTransaction === true,
  ended: /Transaction query already complete/,
  // Knex writes a parameter as a question mark. Reprise's statements use each parameter once, and in order.
  query: (transaction, sql, params) => transaction.raw(params.length > 0 ? sql.replace(/\$\d+/g, '?') : sql, params),
});

interface PostgresJsTransaction {
  unsafe(sql: string, params: never): PromiseLike<unknown>;
  readonly savepoint: unknown;
}

/** Adapts the `sql` of postgres.js's `sql.begin(async (sql) => …)`. */
export const fromPostgresJs: (transaction: PostgresJsTransaction) => SqlTransaction =
  transactionAdapter<PostgresJsTransaction>({
    usage: 'fromPostgresJs takes a transaction: the tx of sql.begin(async (tx) => …), not the pool itself.',
    isTransaction: (given) => typeof given.unsafe === 'function' && typeof given.savepoint === 'function',
    ended: /The transaction has ended/,
    query: (transaction, sql, params) => transaction.unsafe(sql, params as never),
  });
