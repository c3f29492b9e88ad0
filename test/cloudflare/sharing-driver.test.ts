import sql from 'sql-template-tag';
import { expect, it, onTestFinished } from 'vitest';
import { QueryMeter } from '../../src/cloudflare/query-meter.ts';
import { d1Driver } from '../../src/store/d1/d1-driver.ts';
import { sharingDriver } from '../../src/store/d1/sharing-driver.ts';
import { Conflict } from '../../src/store/driver.ts';
import { Store } from '../../src/store/store.ts';
import { LocalD1 } from '../support/local-d1.ts';

it('shares one query among calls on D1, of which each fails alone', async () => {
  const d1 = new LocalD1();
  onTestFinished(() => d1.stop());
  const meter = new QueryMeter(await d1.create(), 50);
  const store = new Store(sharingDriver(d1Driver(meter.binding)));
  const insert = (id: number) => ({ sql: sql`insert into t values (${id}) on conflict do nothing`, mustMatch: true });
  await Promise.all([store.write([{ sql: sql`create table t (id integer primary key)` }]), store.write([insert(1)])]);
  expect(meter.used).toBe(1);

  const [first, loser, wrong, last] = await Promise.allSettled([
    store.write([insert(2), insert(3)]),
    store.write([insert(4), insert(1)]),
    store.write([insert(5), { sql: sql`select * from missing` }]),
    store.write([insert(6)]),
  ]);
  expect([first.status, last.status]).toEqual(['fulfilled', 'fulfilled']);
  expect(loser).toMatchObject({ reason: expect.any(Conflict) });
  expect(wrong).toMatchObject({ reason: { message: expect.stringContaining('no such table') } });
  expect(await store.rows({ sql: sql`select id from t` })).toEqual([1, 2, 3, 6].map((id) => ({ id })));
});
