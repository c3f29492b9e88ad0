import sql, { raw } from 'sql-template-tag';
import { PRIORITY } from '../../../core/jobs/job-state.ts';
import type { ChannelRoute } from '../../../core/notifications/channel-options.ts';
import { isChannelQueue, queueOfChannel } from '../../../core/notifications/channel-queue.ts';
import { isGathered, type Notice } from '../../../core/notifications/notice.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { inputOf, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';

/**
 * Selects the causes that have dead letters. Failed runs of schedules are not counted, because their notifications may
 * have gone to other channels, or to none.
 */
const CAUSES_WITH_DEAD_LETTERS = sql`
  select cause_id from (
    select cause_id, change from reprise_tallies where status = 'pending'
    union all
    select (select e.cause_id from reprise_entries e where ${equalsColumn('e.id', 'r.job_id')} and e.status = 'pending'), -1
    from reprise_runs r where r.outcome = 'failed'
  ) as pending where cause_id is not null group by cause_id having sum(change) > 0`;

/** A notice for one channel. */
interface ChannelNotice {
  readonly id: number;
  readonly notice: Notice;
  readonly channel: ChannelRoute;
}

/**
 * Builds the statements that add a job for each notice and channel. The channels are the `named` ones, or otherwise
 * those that subscribe to the event. The statements belong in the transaction that makes the reported change. Failures
 * of the channels' own queues are not notified.
 */
export async function notifyStatements(
  store: Store,
  notices: readonly Notice[],
  named: readonly string[] | null = null,
): Promise<Statement[]> {
  const reportable = notices.filter(({ queues }) => !queues.every(isChannelQueue));
  if (reportable.length === 0) return [];
  const channels = await store.channels.list();
  // If all the named channels have been removed, use the subscribed channels, so that the notice is not lost.
  const chosen = named?.length === 0 || channels.some(({ name }) => named?.includes(name)) ? named : null;
  const pairs = reportable.flatMap((notice) =>
    channels
      .filter((channel) => (chosen ? chosen.includes(channel.name) : subscribesTo(channel, notice)))
      .map((channel) => ({ notice, channel })),
  );
  if (pairs.length === 0) return [];
  const firstId = await store.jobIds.take(pairs.length);
  return channelNoticeStatements(
    store,
    pairs.map((pair, index) => ({ ...pair, id: firstId + index })),
  );
}

function subscribesTo({ events, queues }: ChannelRoute, notice: Notice): boolean {
  return (
    events.some((event) => event === notice.event) && (queues?.some((queue) => notice.queues.includes(queue)) ?? true)
  );
}

/**
 * Builds the statements that add the notification jobs. A `dead_letters` notice is added only if its cause has no dead
 * letters yet, so these statements must run before the transaction updates the stored counts.
 */
export async function channelNoticeStatements(
  store: Store,
  channelNotices: readonly ChannelNotice[],
): Promise<Statement[]> {
  const now = store.now();
  let nextCountId = await store.otherIds.take(channelNotices.length);
  const identity = { id: integer<ChannelNotice>(({ id }) => id) };
  const jobs = inputOf(channelNotices, {
    ...identity,
    queue: text(({ channel }) => queueOfChannel(channel.name)),
    payload: text(({ notice }) => JSON.stringify(notice)),
    cause_id: text(({ notice }) => (notice.event === 'dead_letters' ? (notice.causeId ?? null) : null)),
  });
  const added = sql`from input join reprise_jobs j on ${equalsInput('j.id', 'id')}`;
  const normal = raw(String(PRIORITY.normal));
  return [
    {
      input: jobs,
      sql: sql`
        insert into reprise_jobs (id, queue, payload, created_at)
        select id, queue, payload, ${now} from input
        where cause_id is null or cause_id not in (${CAUSES_WITH_DEAD_LETTERS})`,
    },
    {
      input: inputOf(channelNotices, { ...identity, due_at: integer((channelNotice) => dueAt(channelNotice, now)) }),
      sql: sql`
        insert into reprise_live (id, queue, lane, priority, due_at, size)
        select j.id, j.queue, ${normal}, ${normal}, input.due_at, length(j.payload) ${added}`,
    },
    {
      input: inputOf(channelNotices, { ...identity, tally_id: integer(() => nextCountId++) }),
      sql: sql`insert into reprise_tallies (id, queue, status, change) select input.tally_id, j.queue, 'queued', 1 ${added}`,
    },
    {
      name: 'insertNotifications',
      input: inputOf(channelNotices, {
        ...identity,
        channel: text(({ channel }) => channel.name),
        event: text(({ notice }) => notice.event),
        title: text(({ notice }) => notice.title),
      }),
      sql: sql`
        insert into reprise_notifications (job_id, channel, event, title, at)
        select j.id, input.channel, input.event, input.title, j.created_at ${added}`,
    },
  ];
}

/**
 * Notices that may come in large numbers are delayed to the end of a fixed time window. Every process calculates the
 * same windows, so the notices become due together and are sent as one message.
 */
function dueAt({ notice, channel: { gatherMs } }: ChannelNotice, now: number): number {
  return isGathered(notice.event) && gatherMs > 0 ? Math.ceil(now / gatherMs + 0.2) * gatherMs : now;
}
