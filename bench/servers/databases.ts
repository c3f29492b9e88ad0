import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { type PostgresCluster, startPostgresCluster } from '../../test/support/postgres-cluster.ts';
import { atADistance } from './at-a-distance.ts';
import { requireRedis, startRedisServer } from './redis-server.ts';

export type Store = 'sqlite' | 'postgres' | 'redis';

/** An empty database, deleted on disposal. */
export interface Database extends AsyncDisposable {
  /** A file path or a URL. */
  address: string;
}

/** Hands out a database for each run, and starts only the servers that are asked for. */
export class Databases implements AsyncDisposable {
  #cluster: PostgresCluster | undefined;
  #created = 0;

  /** Fails if the store's server is not installed. */
  async prepare(store: Store): Promise<void> {
    if (store === 'redis') requireRedis();
    if (store === 'postgres') await this.#postgres();
  }

  /** `roundTripMs` is added to every request to a server. */
  async create(store: Store, roundTripMs = 0): Promise<Database> {
    await using cleanup = new AsyncDisposableStack();
    const near = await this.#provide(store, cleanup);
    const address = roundTripMs > 0 && store !== 'sqlite' ? await atADistance(near, roundTripMs, cleanup) : near;
    return Object.assign(cleanup.move(), { address });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#cluster?.stop();
  }

  async #provide(store: Store, cleanup: AsyncDisposableStack): Promise<string> {
    if (store === 'postgres') {
      const cluster = await this.#postgres();
      const name = `bench_${++this.#created}`;
      await administer(cluster, `create database ${name}`);
      // Dropping a database forces a checkpoint, so the next run is not slowed by writing this run's data to disk.
      cleanup.defer(() => administer(cluster, `drop database ${name} with (force)`));
      return cluster.url(name);
    }
    const folder = cleanup.use(await mkdtempDisposable(join(tmpdir(), 'reprise-bench-'))).path;
    if (store === 'sqlite') return join(folder, 'queue.db');
    const redis = await startRedisServer(folder);
    cleanup.defer(redis.stop);
    return redis.url;
  }

  async #postgres(): Promise<PostgresCluster> {
    this.#cluster ??= await startPostgresCluster();
    return this.#cluster;
  }
}

async function administer(cluster: PostgresCluster, statement: string): Promise<void> {
  const client = new pg.Client(cluster.url('postgres'));
  await client.connect();
  try {
    await client.query(statement);
  } finally {
    await client.end();
  }
}
