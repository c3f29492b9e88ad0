import { expect, test } from 'vitest';
import { formatCount } from '../../src/core/text/counted.ts';
import { TOKEN } from '../support/start-api.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { COUNTS, INCIDENT_MS, REPLIES, startIncident } from '../support/triage-incident.ts';
import { cliIn } from './run-cli.ts';

describeEachAddressableStore('triage from the command line', (store) => {
  test('three faults behind one 422 and a flood are resolved', { timeout: INCIDENT_MS }, async () => {
    const incident = await startIncident(store);
    const { ok, json } = cliIn({ REPRISE_URL: incident.url, REPRISE_TOKEN: TOKEN });

    const causes = await ok('dlq causes');
    for (const reply of Object.values(REPLIES)) expect(causes).toContain(reply);
    const ids = [...causes.matchAll(/(cause_\w+): /g)].map(([, id]) => id);
    expect(ids).toHaveLength(3);
    const [yen, country, email] = ids;
    const clues = await Promise.all(ids.map(async (id) => (await json(`dlq clues ${id}`)).items[0].where));
    expect(clues).toEqual(['order.currency=JPY', 'customer.country=UK', '!customer.email']);

    expect(await ok('dlq discard --status queued --queue hooks --where source=backfill --yes')).toContain(
      formatCount(COUNTS.flood),
    );
    await ok('queues resume hooks');

    incident.enableYen();
    await ok(`dlq replay --cause ${yen} --rate 5000 --yes --watch`);

    const fix = `dlq replay --cause ${country} --patch {"customer":{"country":"GB"}}`;
    expect(await ok(`${fix} --dry-run`)).toMatch(/"UK".*"GB"/s);
    await ok(`${fix} --rate 5000 --yes --watch`);

    await ok(`dlq discard --cause ${email} --where !customer.email --yes`);
    await incident.expectResolved();
  });
});
