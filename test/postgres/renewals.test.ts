import { expect, it } from 'vitest';
import { renewLeases } from '../../src/store/queries/jobs/leases.ts';
import { openInstance } from '../conformance/instance.ts';
import { connect } from '../support/postgres.ts';
import { postgres } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

it.skipIf(postgres.missing).each([
  ['first', 'min'],
  ['last', 'max'],
])('a renewal that waits for the %s job of a claim has renewed the others, and locks none of them', async (_, end) => {
  const db = await postgres.create();
  const { reprise, worker, engine } = await openInstance({ ...postgres, create: async () => db });
  await reprise.queue('mail').addMany([1, 2, 3]);
  const [{ token }] = await worker.claim('mail', 3);
  const live = `"${new URL(db.database).searchParams.get('schema')}".reprise_live`;
  const other = await connect(db.database);
  await other.query(`begin; select from ${live} where id = (select ${end}(id) from ${live}) for update`);
  const until = engine.runtime.store.now() + 3_600_000;
  const countRenewed = async (lock = '') =>
    (await other.query(`select from ${live} where lease_until = ${until} ${lock}`)).rowCount;

  const renewing = renewLeases(engine.runtime.store, [{ token, until }]);
  await waitFor(async () => expect(await countRenewed()).toBe(2));
  expect(await countRenewed('for update nowait')).toBe(2);
  await other.query('commit');
  await renewing;
  expect(await countRenewed()).toBe(3);
});
