import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RawJson } from '../../src/index.ts';
import { postgresUrl } from '../support/postgres.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { startInstallation, type Way } from './installation.ts';

for (const way of ['a server', 'a SQLite file', 'PostgreSQL'] as Way[]) {
  test.skipIf(way === 'PostgreSQL' && !postgresUrl)(`an incident is worked through, on ${way}`, async () => {
    const { ok, json, run, orders, fail, counts, reprise, folder } = await startInstallation(way);
    await fail(40, 'The route is gone');
    const [bad] = await fail(1, 'The field "email" is required', new RawJson('{"n":1.10}'));
    let fixed = false;
    let sent = 0;
    orders.work(() => {
      sent++;
      if (!fixed) throw new Error('The route is gone');
    });

    const [status, causes] = await Promise.all([ok('status'), ok('dlq causes')]);
    expect(status).toMatch(/Pending: needs you +41\n/);
    const cause = /(cause_\w+): 40 entries in orders/.exec(causes)?.[1];

    const halted = await run(`dlq replay --cause ${cause} --yes --watch`);
    expect(halted).toMatchObject({ code: 1, stdout: expect.stringContaining('10 of its 10 canaries failed again') });
    expect(sent).toBe(10);

    fixed = true;
    const { items } = await reprise.dlq.causes();
    const untried = items.find(({ count }) => count === 30)?.id;
    expect(await json(`dlq replay --cause ${untried} --rate 1000 --yes --watch`)).toMatchObject({
      matched: 30,
      queued: 30,
      replay: { status: 'finished', resolved: 30, rate: 1000, canary: 10 },
    });

    writeFileSync(join(folder, 'fixed.json'), `\ufeff${EXACT_JSON}\r\n`);
    expect(await ok(`dlq replay ${bad} --payload fixed.json --watch`)).toBe(`${bad}  Resolved: recovered\n`);
    expect(await counts()).toMatchObject({ resolved: 31, pending: 10 });

    const [shown, audit] = await Promise.all([ok(`dlq show ${bad} --json`), json('audit --since 1h --outcome done')]);
    expect(shown).toContain(`"payload":${EXACT_JSON}}`);
    expect(JSON.parse(shown).revisions).toMatchObject([{ payload_text: '{"n":1.10}' }]);
    const actor = way === 'a server' ? 'token:admin' : expect.stringMatching(/^user:.+@.+/);
    expect(audit.items.filter(({ actor, action }) => actor !== 'reprise' && action !== 'read_payload')).toMatchObject(
      ['edit_and_replay', 'replay_matching', 'replay_matching'].map((action) => ({ action, actor })),
    );
  });
}
