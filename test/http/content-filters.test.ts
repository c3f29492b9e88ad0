import { expect, test } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { startApi } from '../support/start-api.ts';

test('where is repeated in a URL, and a bad condition gets 400 with its place', async () => {
  const api = await startApi();
  const [, id] = [await api.fail({ a: 1, b: 1 }), await api.fail({ a: 1, b: 2 }), await api.fail({ a: 2, b: 2 })];
  expect((await api.get('/v1/admin/dlq?where=a=1&where=b%3E1&text=BROKE')).json).toMatchObject({
    total: 1,
    events: [{ id }],
  });
  const { status, json } = await api.get('/v1/admin/dlq?where=a..b');
  expect([status, json.error.message]).toEqual([
    400,
    expect.stringContaining('where.0: at character 3, expected the name'),
  ]);
});

test('a viewer can neither use the filters nor read their values', async () => {
  const api = await startApi();
  await api.fail({ card: 'secret-1' }, { message: 'It broke' });
  const filter = { where: ['card=secret-1'], text: 'BROKE' };
  const { json: replay } = await api.post('/v1/admin/dlq/replay-matching', { filter, confirm_count: 1 });
  await api.post('/v1/admin/dlq/replay-matching', { filter: { where: ['card>secret-1'] }, dry_run: true });
  const viewer = apiClient(api.url, (await api.reprise.tokens.create({ name: 'wall', role: 'viewer' })).token);
  for (const path of ['dlq', 'dlq/causes', 'dlq/export', 'jobs'])
    for (const query of ['where=card', 'text=broke'])
      expect((await viewer.get(`/v1/admin/${path}?${query}`)).status).toBe(403);
  for (const path of ['audit', 'replays', `replays/${replay.replay_id}`]) {
    expect((await api.get(`/v1/admin/${path}`)).text).toContain('secret-1');
    const { status, text } = await viewer.get(`/v1/admin/${path}`);
    expect([status, /secret-1|BROKE/.test(text)]).toEqual([200, false]);
  }
});
