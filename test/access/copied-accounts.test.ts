import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { Store } from '../../src/store/store.ts';
import { copyInstallation } from '../../src/store/transfer/copy.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { openInstance } from '../conformance/instance.ts';
import { postgres } from '../support/stores.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { PASSWORD, visitor } from '../support/visitor.ts';

test.skipIf(postgres.missing)(
  'an upgraded audit log and the users survive a copy, also at the second try',
  async () => {
    const path = join(tempFolder(), 'reprise.db');
    copyFileSync(new URL('../fixtures/schema-1.db', import.meta.url), path);
    const source = await createTestReprise({ database: path });
    const older = (await source.dlq.audit()).items.filter(({ targets }) => targets.length > 0);
    await source.users.create({ name: 'oncall', role: 'admin', password: PASSWORD });
    await source.close();

    const database = await postgres.create();
    const target = new Store(database.driver());
    const breakOff = (copied: number, total: number) => {
      if (copied === total) throw new Error('Broke off');
    };
    await expect(copyInstallation(path, target, breakOff)).rejects.toThrow('Broke off');
    await copyInstallation(path, target, () => {});

    const { reprise, dlq } = await openInstance({ ...postgres, create: async () => database });
    expect(older).not.toEqual([]);
    for (const record of older) expect((await dlq.audit({ target: record.targets[0] })).items).toContainEqual(record);
    expect((await visitor(createHandler(reprise, { accounts: true })).signIn('oncall')).status).toBe(200);
    expect((await dlq.audit({ target: 'oncall' })).total).toBe(2);
  },
);
