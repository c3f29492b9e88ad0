import { type Action, jobNumber } from './ledgers.ts';
import type { Producers } from './producers.ts';
import { Random } from './random.ts';
import { pause, type Run } from './run.ts';
import type { ServeProcess } from './serve-process.ts';
import { EVENTS, QUEUES } from './workload.ts';

const DLQ = '/v1/admin/dlq';

/** Each verb, with a status to look for. `new` is the jobs just added, which may be queued, running or done. */
const MOVES = [
  ['replay', 'pending'],
  ['replay', 'discarded'],
  ['replay', 'retrying'],
  ['discard', 'new'],
  ['discard', 'retrying'],
  ['discard', 'pending'],
  ['restore', 'discarded'],
] as const;

const MATCHING_MOVES = [
  ['replay', 'pending'],
  ['discard', 'all'],
  ['restore', 'discarded'],
] as const;

/** Replays, discards and restores through the API, one entry, a selection or a match at a time, while `goOn` holds. */
export async function operate(
  run: Run,
  name: string,
  servers: readonly ServeProcess[],
  producers: Producers,
  goOn: () => boolean,
): Promise<void> {
  const random = new Random(run.seed, name);

  async function act(server: ServeProcess, path: string, body: object | null, what: Omit<Action, 'from' | 'until'>) {
    const from = Date.now();
    const { status } = await server.call(path, body ? JSON.stringify(body) : '');
    // A request that ended in an error may still have taken effect.
    if (status !== 409) run.ledgers.actions.append({ ...what, from, until: Date.now() });
  }

  async function actOnIds(server: ServeProcess, most: number): Promise<void> {
    const [verb, status] = random.pick(MOVES);
    const search = async (): Promise<string[]> => {
      const { body } = await server.call<{ events?: { id: string }[] }>(`${DLQ}?status=${status}&limit=${most}`);
      return body?.events?.map(({ id }) => id) ?? [];
    };
    const ids = status === 'new' ? producers.latest.slice(0, most) : await search();
    if (ids.length === 0) return;
    const what = { verb, ids: ids.map(jobNumber) };
    if (most === 1) await act(server, `${DLQ}/${ids[0]}/${verb}`, null, what);
    else await act(server, `${DLQ}/${verb}`, { ids }, what);
  }

  async function actOnMatching(server: ServeProcess): Promise<void> {
    const [verb, status] = random.pick(MATCHING_MOVES);
    const [queue, event] = [random.pick(QUEUES), random.pick(EVENTS)];
    const path = `${DLQ}/${verb}-matching`;
    const filter = { queue, event_name: event, status };
    const { body } = await server.call<{ matched?: number; as_of: string }>(
      path,
      JSON.stringify({ filter, dry_run: true }),
    );
    if (!body?.matched) return;
    const confirmed = {
      filter,
      confirm_count: body.matched,
      as_of: body.as_of,
      ...(verb === 'replay' && { rate: 1000 }),
    };
    await act(server, path, confirmed, { verb, filter: { queue, event } });
  }

  while (goOn()) {
    const server = random.pick(servers);
    if (random.chance(0.25)) await actOnMatching(server);
    else await actOnIds(server, random.chance(0.5) ? 1 : random.between(2, 30));
    await pause(run, random.between(50, 350));
  }
}
