import { type Action, jobNumber } from './ledgers.ts';
import { Random } from './random.ts';
import { pause, type Run } from './run.ts';
import type { ServeProcess } from './serve-process.ts';
import { EVENTS } from './workload.ts';

export const DLQ = '/v1/admin/dlq';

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

/** The queues that an operator acts on, and what knows the ids of their latest add. */
interface Subject {
  readonly queues: readonly string[];
  readonly producer: { readonly latest: readonly string[] };
}

/** Replays, discards and restores through the API, one entry, a selection or a match at a time, while `goOn` holds. */
export async function operate(
  run: Run,
  name: string,
  servers: readonly ServeProcess[],
  { queues, producer }: Subject,
  goOn: () => boolean,
): Promise<void> {
  const random = new Random(run.seed, name);

  async function actOnFound(server: ServeProcess, most: number): Promise<void> {
    const [verb, status] = random.pick(MOVES);
    const ids =
      status === 'new' ? producer.latest.slice(0, most) : await search(server, random.pick(queues), status, most);
    await actOn(run, server, verb, ids);
  }

  async function actOnMatching(server: ServeProcess): Promise<void> {
    const [verb, status] = random.pick(MATCHING_MOVES);
    const [queue, event] = [random.pick(queues), random.pick(EVENTS)];
    const filter = { queue, event_name: event, status };
    const confirmed = await countMatching(server, verb, filter);
    if (!confirmed) return;
    const body = { ...confirmed, ...(verb === 'replay' && { rate: 1000 }) };
    await act(run, server, `${DLQ}/${verb}-matching`, body, { verb, filter: { queue, event } });
  }

  while (goOn()) {
    const server = random.pick(servers);
    if (random.chance(0.25)) await actOnMatching(server);
    else await actOnFound(server, random.chance(0.5) ? 1 : random.between(2, 30));
    await pause(run, random.between(50, 350));
  }
}

/** The ids of a queue's latest entries in a status. */
export async function search(server: ServeProcess, queue: string, status: string, most: number): Promise<string[]> {
  const { body } = await server.call<{ events?: { id: string }[] }>(
    `${DLQ}?queue=${queue}&status=${status}&limit=${most}`,
  );
  return body?.events?.map(({ id }) => id) ?? [];
}

/** Acts on one entry, or on a selection. */
export async function actOn(
  run: Run,
  server: ServeProcess,
  verb: Action['verb'],
  ids: readonly string[],
): Promise<void> {
  const what = { verb, ids: ids.map(jobNumber) };
  if (ids.length === 1) await act(run, server, `${DLQ}/${ids[0]}/${verb}`, null, what);
  else if (ids.length > 1) await act(run, server, `${DLQ}/${verb}`, { ids }, what);
}

/** Makes a dry run, and gives the body that confirms it, or null if nothing matches. */
export async function countMatching(server: ServeProcess, verb: string, filter: object): Promise<object | null> {
  const { body } = await server.call<{ matched?: number; as_of: string }>(
    `${DLQ}/${verb}-matching`,
    JSON.stringify({ filter, dry_run: true }),
  );
  return body?.matched ? { filter, confirm_count: body.matched, as_of: body.as_of } : null;
}

async function act(
  run: Run,
  server: ServeProcess,
  path: string,
  body: object | null,
  what: Omit<Action, 'from' | 'until'>,
): Promise<void> {
  const from = Date.now();
  const { status } = await server.call(path, body ? JSON.stringify(body) : '');
  // A request that ended in an error may still have taken effect.
  if (status !== 409) run.ledgers.actions.append({ ...what, from, until: Date.now() });
}
