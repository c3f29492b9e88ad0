import { drizzle as drizzleOnPg } from 'drizzle-orm/node-postgres';
import { drizzle as drizzleOnPostgresJs } from 'drizzle-orm/postgres-js';
import knex from 'knex';
import { CamelCasePlugin, Kysely, ParseJSONResultsPlugin, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import postgres from 'postgres';
import {
  fromDrizzle,
  fromKnex,
  fromKysely,
  fromPostgresJs,
  fromPrisma,
  type SqlTransaction,
} from '../../src/adapters/index.ts';
import { openPrisma } from './prisma-client.ts';

/** One library, connected as an application would connect it. */
export interface Library<Transaction = object> {
  readonly root: object;
  adapt(transaction: Transaction): SqlTransaction;
  /** Commits, or rolls back if `work` throws. */
  transact<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result>;
  run(transaction: Transaction, text: string): PromiseLike<unknown>;
  close(): Promise<unknown>;
}

const library = <Transaction>(parts: Library<Transaction>) => parts as unknown as Library;

export const LIBRARIES: Record<string, (url: string) => Library> = {
  Prisma(url) {
    const root = openPrisma(url);
    return library<typeof root>({
      root,
      adapt: fromPrisma,
      transact: (work) => root.$transaction(work, { timeout: 60_000, maxWait: 60_000 }),
      run: (tx, text) => tx.$executeRawUnsafe(text),
      close: () => root.$disconnect(),
    });
  },
  'Drizzle with pg'(url) {
    const root = drizzleOnPg(url);
    return library<Parameters<Parameters<typeof root.transaction>[0]>[0]>({
      root,
      adapt: fromDrizzle,
      transact: (work) => root.transaction(work),
      run: (tx, text) => tx.execute(text),
      close: () => root.$client.end(),
    });
  },
  'Drizzle with postgres.js'(url) {
    const root = drizzleOnPostgresJs(url);
    return library<Parameters<Parameters<typeof root.transaction>[0]>[0]>({
      root,
      adapt: fromDrizzle,
      transact: (work) => root.transaction(work),
      run: (tx, text) => tx.execute(text),
      close: () => root.$client.end(),
    });
  },
  Kysely(url) {
    const root = new Kysely({
      dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: url }) }),
      plugins: [new CamelCasePlugin(), new ParseJSONResultsPlugin()],
    });
    return library<typeof root>({
      root,
      adapt: fromKysely,
      transact: (work) => root.transaction().execute(work),
      run: (tx, text) => sql.raw(text).execute(tx),
      close: () => root.destroy(),
    });
  },
  Knex(url) {
    const root = knex({ client: 'pg', connection: url });
    return library<knex.Knex.Transaction>({
      root,
      adapt: fromKnex,
      transact: (work) => root.transaction(work),
      run: (tx, text) => tx.raw(text),
      close: () => root.destroy(),
    });
  },
  'postgres.js'(url) {
    const root = postgres(url, { transform: postgres.camel });
    return library<postgres.TransactionSql>({
      root,
      adapt: fromPostgresJs,
      transact: (work) => root.begin(work) as never,
      run: (tx, text) => tx.unsafe(text),
      close: () => root.end(),
    });
  },
};
