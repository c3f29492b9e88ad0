import sql from 'sql-template-tag';
import { formatId } from '../../core/id.ts';
import type { List } from '../../core/list.ts';
import type { Notification } from '../../core/notification-view.ts';
import { type StoredStatus, shownStatus } from '../../core/status.ts';
import { type Counted, type Statement, totalOf, where } from '../statement.ts';
import type { Store } from '../store.ts';
import { STORED_STATUS, WITH_STATE } from './job-states.ts';

interface NotificationRow extends Pick<Notification, 'channel' | 'event' | 'title' | 'error'> {
  id: number;
  at: number;
  status: StoredStatus;
  token: number | null;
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
      from reprise_notifications n join reprise_jobs j on j.id == n.job_id ${WITH_STATE}
        left join reprise_errors x on x.id == e.error_id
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
