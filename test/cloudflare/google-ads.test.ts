import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../conformance/instance.ts';
import { order } from '../destinations/vendors/vendor-queue.ts';
import { apiClient } from '../support/api-client.ts';
import { startGoogleAds } from '../support/vendors/google-ads.ts';
import { useWorkerd, WRITE_KEY } from './deploy.ts';

const deploy = useWorkerd();

async function deployExample() {
  const worker = await deploy();
  const google = await startGoogleAds(worker.now);
  const { clientId, clientSecret, refreshToken, baseUrl, tokenUrl } = google.options;
  await worker.change({
    vars: {
      GOOGLE_CLIENT_ID: clientId,
      GOOGLE_CLIENT_SECRET: clientSecret,
      GOOGLE_REFRESH_TOKEN: refreshToken,
      GOOGLE_ADS_URL: baseUrl,
      GOOGLE_TOKEN_URL: tokenUrl,
    },
  });
  async function track(...batch: object[]) {
    const { status } = await apiClient(worker.url, null).post('/v1/batch', { writeKey: WRITE_KEY, batch });
    expect(status).toBe(200);
  }
  return { ...worker, google, account: google.account, track };
}

it('takes a too-new click to success and others to expiry, then replays and removes entries, on D1', async () => {
  const { api, run, track, account, counts } = await deployExample();
  const entryOf = async (number: number) =>
    (await api.get(`/v1/admin/dlq?status=all&q=message-${number}`)).json.events[0];
  account.mostIndices = 0;
  for (const number of [1, 2, 3]) account.reasons.set(`click-${number}`, 'TOO_RECENT_CLICK');
  await track(order(1), order(2), order(3));
  await run();
  await run(31 * MINUTE);
  expect(await entryOf(1)).toMatchObject({ status: 'retrying', attempts: 1, error_detail: 'TOO_RECENT_CLICK' });
  expect(account.requests.size).toBe(2);
  expect((await run()).subrequests).toBe(0);

  account.reasons.delete('click-1');
  // The conversions are refused and sent again as one batch. Their results differ, so they are then sent separately,
  // and confirmed.
  for (let count = 0; count < 3; count++) await run(34 * MINUTE);
  expect(await entryOf(1)).toMatchObject({ status: 'resolved', attempts: 3 });
  expect(account.conversions).toHaveLength(1);

  await run(72 * HOUR);
  expect((await run()).subrequests).toBe(0);
  const [second, third] = [await entryOf(2), await entryOf(3)];
  for (const entry of [second, third])
    expect(entry).toMatchObject({ status: 'pending', reason: 'expired', error_detail: 'TOO_RECENT_CLICK' });

  account.reasons.delete('click-2');
  const replayed = await api.post('/v1/admin/dlq/replay', { ids: [second.id] });
  expect(replayed.json.results).toEqual([
    { id: second.id, ok: true, status: 'replaying', version: expect.any(Number) },
  ]);
  expect((await api.post('/v1/admin/dlq/remove', { ids: [third.id] })).json.results[0].ok).toBe(true);
  await run();
  await run(31 * MINUTE);
  expect((await entryOf(2)).status).toBe('resolved');
  expect((await api.get(`/v1/admin/dlq/${third.id}`)).status).toBe(404);
  expect(await counts('google-ads')).toMatchObject({ resolved: 2, pending: 0, retrying: 0 });
  expect(account.conversions).toHaveLength(2);
});

it("uses no attempt for the events that a run's subrequests do not reach, on D1", async () => {
  const { change, run, track, account, counts, google } = await deployExample();
  // The token, a request that is refused, and the first of its halves.
  await change({ limits: { subrequests: 3 } });
  await track(order(1), order(2));
  google.override = ({ url }) =>
    url.pathname.endsWith('ingest') && google.callsTo('ingest').length === 1
      ? { status: 400, body: { error: { message: 'One of them is bad' } } }
      : undefined;
  expect((await run()).subrequests).toBe(3);
  expect(await counts('google-ads')).toMatchObject({ queued: 2 });
  for (let count = 0; count < 2; count++) await run(31 * MINUTE);
  expect(await counts('google-ads')).toMatchObject({ succeeded: 2 });
  expect(account.conversions).toHaveLength(2);
});
