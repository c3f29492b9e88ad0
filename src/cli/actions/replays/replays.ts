import type { List } from '../../../core/list.ts';
import { inFlight, isOpenReplay, type ReplayProgress } from '../../../core/replays/replay-progress.ts';
import type { Replay } from '../../../core/replays/replay-view.ts';
import { describeReplaySteps } from '../../../core/steps/rerun.ts';
import { countEntries, formatCount } from '../../../core/text/counted.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import { poll } from '../../client/poll.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { withProgress } from '../../failure.ts';
import { type Column, fieldsOf, listOf } from '../../terminal/layout.ts';
import { type Paragraph, report } from '../../terminal/output.ts';
import { canaryText, filterText, moment, relative } from '../../terminal/phrases.ts';
import { progressBar } from '../../terminal/progress-bar.ts';
import type { PageFlags } from '../dlq/filter.ts';
import { warnIfHeld } from '../flow/warn-if-held.ts';

const LABELS: Record<Replay['status'], string> = {
  running: 'Running: under way',
  paused: 'Paused: sends nothing',
  finished: 'Finished: none left',
  halted: 'Halted: a cause failed',
  cancelled: 'Cancelled: stopped',
};

/** A finished replay says whether entries failed again, because "finished" alone reads as a success. */
function statusText({ status, resolved, failed, rejected }: Wire<Replay>): string {
  if (status === 'finished' && failed === 0 && rejected > 0) return 'Finished: some rejected';
  if (status !== 'finished' || failed === 0) return LABELS[status];
  return resolved === 0 ? 'Finished: all failed' : 'Finished: some failed';
}

/** The columns of a table of replays. */
export const REPLAY_COLUMNS: readonly Column<Wire<Replay>>[] = [
  { title: 'Replay', cell: ({ id }) => id },
  { title: 'Status', cell: statusText },
  { title: 'Total', cell: ({ total }) => total },
  { title: 'Resolved', cell: ({ resolved }) => resolved },
  { title: 'Failed', cell: ({ failed }) => failed },
  { title: 'Left', cell: ({ left }) => left },
  { title: 'Started', cell: ({ created_at }) => relative(created_at), optional: true },
  { title: 'By', cell: ({ actor }) => actor, optional: true },
];

/** `reprise replays list` */
export async function list(client: Client, flags: CommonFlags & PageFlags): Promise<void> {
  const { limit, offset } = flags;
  const page = await client.get<List<Replay>>('/v1/admin/replays', { limit, offset });
  await report(flags, page, () => [listOf(page, { none: 'There have been no bulk replays.', offset }, REPLAY_COLUMNS)]);
}

/** `reprise replays show` */
export async function show(client: Client, flags: CommonFlags, id: string): Promise<void> {
  const replay = await client.get<Replay>(path`/v1/admin/replays/${id}`);
  await report(flags, replay, () => describe(replay));
  if (replay.status === 'running') await warnIfReplayHeld(client, id);
}

/** `reprise replays watch` */
export async function watch(client: Client, flags: CommonFlags, id: string): Promise<void> {
  const { status } = await client.get<Replay>(path`/v1/admin/replays/${id}`);
  if (status === 'running') await warnIfReplayHeld(client, id);
  const replay = await followReplay(client, id);
  await report(flags, replay, () => describeEnd(replay));
}

/** `reprise replays pause`, `resume` and `cancel` */
export async function control(client: Client, flags: CommonFlags, verb: string, id: string): Promise<void> {
  const replay = await client.post<Replay>(path`/v1/admin/replays/${id}/${verb}`);
  await report(flags, replay, () => [summary(replay)]);
  if (replay.status === 'running') await warnIfReplayHeld(client, id);
}

/** Prints a warning for each of the replay's queues that is held, and returns whether there was such a queue. */
export function warnIfReplayHeld(client: Client, id: string): Promise<boolean> {
  return warnIfHeld(client, async () => {
    const { causes } = await client.get<Replay>(path`/v1/admin/replays/${id}`);
    return causes.filter((cause) => endedIn(cause) < cause.total).map(({ queue }) => queue);
  });
}

/** Shows a replay's progress until it ends. Sets the exit code to 1 unless the replay finished with no failed, rejected or blocked entry. */
export async function followReplay(client: Client, id: string): Promise<Wire<Replay>> {
  const bar = progressBar('done', { steady: false });
  let drawn: [done: number, total: number] = [0, 0];
  const replay = await poll<Replay>(
    client,
    path`/v1/admin/replays/${id}`,
    (latest) => {
      drawn = [endedIn(latest), latest.total];
      const state = latest.status === 'paused' ? ', paused' : '';
      bar.update(...drawn, `${latest.resolved} resolved, ${latest.failed} failed${state}`);
      return !isOpenReplay(latest);
    },
    () => bar.update(...drawn, 'no answer; trying again'),
  )
    .finally(bar.stop)
    .catch((error) => {
      throw withProgress(error, `The replay continues. To stop it: reprise replays cancel ${id}`, { replay_id: id });
    });
  if (replay.status !== 'finished' || replay.failed + replay.rejected + replay.blocked > 0) process.exitCode = 1;
  return replay;
}

/** Describes a replay that has ended, with the command that lists the entries that are pending again. */
export function describeEnd(replay: Wire<Replay>): Paragraph[] {
  const someRemain = replay.failed + replay.returned > 0;
  return [...describe(replay), someRemain && `For what is pending again: reprise dlq list --replay ${replay.id}`];
}

function describe(replay: Wire<Replay>): string[] {
  return [
    summary(replay),
    ...replay.rejections.map(({ count, sample_id, reason }) =>
      fieldsOf([
        ['Rejected', `${countEntries(count)}, such as ${sample_id}`],
        ['Reason', reason],
      ]),
    ),
    ...replay.causes.map(({ cause_id, queue, step, pattern, reply, verdict, reason, ...progress }) =>
      fieldsOf([
        ['Cause', `${cause_id ?? 'none'} in ${queue}${step ? `, step ${step}` : ''}`],
        ['Error', pattern],
        ['Reply', reply],
        [
          'Verdict',
          verdict && { undecided: 'Undecided', passed: 'Passed its canary', halted: `Halted: ${reason}` }[verdict],
        ],
        ['Entries', replay.causes.length > 1 && progressText(progress)],
      ]),
    ),
  ];
}

function summary(replay: Wire<Replay>): string {
  return fieldsOf([
    ['Replay', replay.id],
    ['Status', statusText(replay)],
    ['Entries', progressText(replay)],
    [
      'Blocked',
      replay.blocked > 0 &&
        'An earlier dead letter of the same order key must be replayed or discarded first. "reprise dlq show" names it.',
    ],
    ['Filter', filterText(replay.filter)],
    ['Patch', replay.patch_text],
    ['Steps', describeReplaySteps(replay)],
    ['Pace', `up to ${replay.rate} a second, with ${canaryText(replay.canary)}`],
    ['Started', `${moment(replay.created_at)} by ${replay.actor}`],
    ['Ended', moment(replay.ended_at)],
  ]);
}

function endedIn({ resolved, failed, returned }: ReplayProgress): number {
  return resolved + failed + returned;
}

function progressText(progress: ReplayProgress): string {
  const { total, resolved, failed, left, returned, rejected, blocked } = progress;
  const parts = Object.entries({
    resolved,
    'failed again': failed,
    'in flight': inFlight(progress),
    'left to send': left,
    'rejected and still pending': rejected,
    'blocked and still pending': blocked,
    'returned unsent': returned - rejected - blocked,
  }).filter(([name, number]) => number > 0 || name === 'resolved');
  return `${formatCount(total)} in all: ${parts.map(([name, number]) => `${formatCount(number)} ${name}`).join(', ')}`;
}
