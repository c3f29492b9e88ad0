import pg from 'pg';
import { type FaultyProxy, startFaultyProxy } from '../../test/support/faulty-proxy.ts';
import { startPostgresCluster } from '../../test/support/postgres-cluster.ts';
import { DATABASE, type FaultKind } from '../faults.ts';
import type { Random } from '../random.ts';
import { pause, type Run } from '../run.ts';
import { type StoreUnderTest, TAKEN_OVER, TAKEOVERS_TABLE } from './store-under-test.ts';

/** Longer than Reprise waits for an answer, so that it must give the connection up by itself. */
const LONG_SILENCE_MS = 12_000;

const NUMBER_TYPES: readonly number[] = [pg.types.builtins.INT8, pg.types.builtins.NUMERIC];

/** A throwaway cluster. Each client reaches it through a proxy of its own, and the checker directly. */
export async function openPostgres(run: Run): Promise<StoreUnderTest> {
  const cluster = await startPostgresCluster();
  let restarting: Promise<void> | undefined;
  run.defer(() => Promise.allSettled([restarting]).then(cluster.stop));
  const pool = new pg.Pool({
    connectionString: cluster.url('postgres'),
    options: '-c search_path=reprise -c statement_timeout=120s',
    types: { getTypeParser: (id: number) => (NUMBER_TYPES.includes(id) ? Number : pg.types.getTypeParser(id)) },
  }).on('error', () => {});
  run.defer(() => pool.end());
  const { rows } = await pool.query('show server_version');
  const proxies = new Map<string, FaultyProxy>();

  const crash: FaultKind['inflict'] = async (_, random) => {
    await cluster.stopImmediately();
    await pause(run, random.between(0, 1500));
    restarting = cluster.restart();
    await restarting;
    return true;
  };
  const silence = async (proxy: FaultyProxy, random: Random): Promise<void> => {
    if (random.chance(0.5)) proxy.blackOut();
    else proxy.silence();
    await pause(run, random.chance(0.2) ? LONG_SILENCE_MS : random.between(1000, 4000));
    proxy.restore();
    proxy.cut();
  };
  const onProxy =
    (inflict: (proxy: FaultyProxy, random: Random) => unknown) =>
    async ({ slot }: { name: string; ready: boolean; slot: string }, random: Random): Promise<boolean> => {
      await inflict(proxies.get(slot) as FaultyProxy, random);
      return false;
    };

  return {
    description: `PostgreSQL ${rows[0].server_version}`,
    query: async (sql) => (await pool.query(sql)).rows,
    execute: async (sql) => void (await pool.query(sql)),
    async addressFor(slot) {
      const proxy = await startFaultyProxy(cluster.port);
      run.defer(proxy.close);
      proxies.set(slot, proxy);
      return cluster.url('postgres').replace(`:${cluster.port}/`, `:${proxy.port}/`);
    },
    takeoverTriggerSql: `
      ${TAKEOVERS_TABLE};
      create function chaos_witness() returns trigger language plpgsql as $$ begin
        insert into reprise.chaos_takeovers
          values (old.id, old.lease_until - extract(epoch from clock_timestamp()) * 1000);
        return null;
      end $$;
      create trigger chaos_witness after update of token on reprise_live
        for each row when (${TAKEN_OVER}) execute function chaos_witness()`,
    tableSizes: `
      select relname as name, pg_total_relation_size(relid) as bytes from pg_stat_user_tables where schemaname = 'reprise'`,
    walBytes: async () => (await pool.query('select sum(size) as bytes from pg_ls_waldir()')).rows[0].bytes,
    stopsWrites: async () => false,
    faults: (processes, library) => [
      { name: 'stop PostgreSQL', weight: 1, targets: [DATABASE], inflict: crash },
      {
        name: 'cut connections',
        weight: 4,
        targets: [...processes, library],
        inflict: onProxy((proxy) => proxy.cut()),
      },
      { name: 'silence connections', weight: 2, targets: [...processes, library], inflict: onProxy(silence) },
    ],
  };
}
