import { expect } from 'vitest';
import type { ReplayMatchingRequest } from '../../src/dlq/action-schemas.ts';
import { type Instance, idsOf, openInstance, range } from '../conformance/instance.ts';
import type { TestStore } from '../support/stores.ts';

/** An entry's cause, and its number within it. */
export type Numbered = [cause: string, n: number];

/** Dead letters in the queue `mail`, so many of each cause. Their replays succeed unless `failsAgain` says so. */
export async function openIncident(
  store: TestStore,
  sizes: Record<string, number>,
  failsAgain = (_: Numbered) => false,
) {
  const instance = await openInstance(store);
  const { reprise, dlq } = instance;
  const runs: Numbered[] = [];

  async function addCause(cause: string, count: number, queue = 'mail') {
    const error = { message: cause, permanent: true };
    return idsOf(await Promise.all(range(count).map((n) => reprise.queue(queue).addFailed([cause, n], error))));
  }
  function serve({ reprise }: Instance, queue = 'mail') {
    reprise.queue<Numbered>(queue).work(({ payload }) => {
      runs.push(payload);
      if (failsAgain(payload)) throw new Error('Still down');
    });
  }
  /** The replay, which must add up, with its causes by their patterns. */
  async function progress(id: string, reader = dlq) {
    const replay = await reader.getReplay(id);
    for (const part of [replay, ...replay.causes]) {
      expect(part.sent + part.left + part.returned).toBe(part.total);
      expect(Math.min(part.left, part.returned, part.sent - part.resolved - part.failed)).toBeGreaterThanOrEqual(0);
    }
    return { ...replay, causes: Object.fromEntries(replay.causes.map((cause) => [cause.pattern, cause])) };
  }
  /** Replays all that is pending, and gives the replay's id. */
  async function replay(request: ReplayMatchingRequest = {}) {
    const { total } = await dlq.search(request.filter);
    const { replayId } = await dlq.replayMatching({ ...request, dryRun: false, confirmCount: total });
    return replayId ?? '';
  }

  const ids: Record<string, string[]> = {};
  for (const [cause, count] of Object.entries(sizes)) ids[cause] = await addCause(cause, count);
  serve(instance);
  const sentOf = (cause: string) => runs.filter(([own]) => own === cause).length;
  return { ...instance, instance, ids, runs, sentOf, addCause, serve, progress, replay };
}
