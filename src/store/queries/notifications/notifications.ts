import sql from 'sql-template-tag';
import { formatId } from '../../../core/id.ts';
import { type StoredStatus, shownStatus } from '../../../core/jobs/status.ts';
import type { List } from '../../../core/list.ts';
import type { Notification } from '../../../core/notifications/notification-view.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Counted, nameInput, type Statement, totalOf, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { STORED_STATUS, WITH_STATE } from '../jobs/job-states.ts';

interface NotificationRow extends Pick<Notification, 'channel' | 'event' | 'title' | 'error'> {
  id: number;
  at: number;
  status: StoredStatus;
  token: number | null;
}

/** How many of a channel's latest notifications are searched for its latest attempt. */
const LATEST_TRIED = 50;

/** For each channel, the error of its latest attempt to send, or null. */
export async function readChannelErrors(store: Store, names: readonly string[]): Promise<Map<string, string | null>> {
  const errors: Statement<{ name: string; error: string | null }> = {
    input: nameInput(names),
    sql: sql`
      select input.name, (
        select x.message from (
          select n.job_id from reprise_notifications n
          where n.channel = input.name and exists (select 1 from reprise_attempts where job_id = n.job_id)
          order by n.at desc, n.job_id desc limit ${LATEST_TRIED}
        ) as tried join reprise_attempts a on ${equalsColumn('a.job_id', 'tried.job_id')} left join reprise_errors x on ${equalsColumn('x.id', 'a.error_id')}
        where a.outcome in ('succeeded', 'failed') order by a.started_at desc, a.job_id desc, a.number desc limit 1
      ) as error from input`,
  };
  const [rows] = await store.scan([errors]);
  return new Map(rows.map(({ name, error }) => [name, error]));
}

/** The latest first. */
export async function readNotifications(
  store: Store,
  { channel, limit, offset }: { channel?: string; limit: number; offset: number },
): Promise<List<Notification>> {
  const chosen = where([channel !== undefined && sql`n.channel = ${channel}`]);
  const page: Statement<NotificationRow> = {
    sql: sql`
      select j.id, n.channel, n.event, n.title, n.at, ${STORED_STATUS} as status, l.token, x.message as error
      from reprise_notifications n join reprise_jobs j on ${equalsColumn('j.id', 'n.job_id')} ${WITH_STATE}
        left join reprise_errors x on ${equalsColumn('x.id', 'e.error_id')}
      ${chosen} order by n.at desc, n.job_id desc limit ${limit} offset ${offset}`,
  };
  const count: Statement<Counted> = {
    sql: sql`select count(*) as total from reprise_notifications n ${chosen}`,
  };
  const [rows, counted] = await store.scan([page, count]);
  const items = rows.map(({ id, at, status, token, ...row }) => ({
    id: formatId('job', id),
    ...row,
    createdAt: new Date(at),
    status: shownStatus(status, Boolean(token)),
  }));
  return { items, total: totalOf(counted) };
}
