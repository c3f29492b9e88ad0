import type { TestProject } from 'vitest/node';
import { startPostgresCluster } from './postgres-cluster.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** Null where there is no PostgreSQL to test on. */
    postgresUrl: string | null;
  }
}

/** Finds or starts the PostgreSQL server that all test files share. In CI, having none is a failure. */
export default async function setUp({ provide }: TestProject) {
  if (process.env.TEST_DATABASE_URL) return provide('postgresUrl', process.env.TEST_DATABASE_URL);
  try {
    const cluster = await startPostgresCluster();
    provide('postgresUrl', cluster.url('postgres'));
    return cluster.stop;
  } catch (error) {
    if (process.env.CI) throw error;
    provide('postgresUrl', null);
    return () =>
      console.warn(
        `\nEvery PostgreSQL test was skipped. ${(error as Error).message}\n` +
          'Or set TEST_DATABASE_URL to a database in which the tests may create and drop schemas.\n',
      );
  }
}
