import { expect, it } from 'vitest';
import { startReceiver } from '../support/receiver.ts';
import { waitFor } from '../support/wait-for.ts';
import { useWorkerd } from './deploy.ts';

const deploy = useWorkerd();

it('replays automatically, and with a patch, within the limits of the Free plan', async () => {
  let isDown = true;
  const { url, requests } = await startReceiver((response, { body }) =>
    response.writeHead(isDown ? 500 : body.includes('bad') ? 422 : 200).end(),
  );
  const queues = { hooks: { webhook: { url }, retry: { maxRetries: 0 }, autoReplay: { after: '1s', canary: 0 } } };
  const { add, run, counts, api } = await deploy({ queues });
  const runUntil = (expected: object) =>
    waitFor(async () => {
      await run();
      expect(await counts('hooks')).toMatchObject(expected);
    });
  await add('hooks', [{ kind: 'good' }, { kind: 'bad' }]);
  await runUntil({ queued: 0 });
  isDown = false;
  await runUntil({ resolved: 1, pending: 1 });
  await api.post('/v1/admin/dlq/replay-matching', { patch: { kind: 'fixed' }, confirm_count: 1, canary: 1 });
  await runUntil({ resolved: 2 });
  expect(String(requests.at(-1)?.body)).toBe('{"kind":"fixed"}');
});
