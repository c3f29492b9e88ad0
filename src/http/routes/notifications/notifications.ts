import { z } from 'zod';
import { listOf } from '../../../core/list.ts';
import { channelSchema, notificationSchema } from '../../../core/notifications/notification-view.ts';
import { notificationSearchSchema } from '../../../notifications/notifications.ts';
import { type Route, route } from '../../route.ts';
import { CHANNEL_FIELDS, listFields, NOTIFICATION_FIELDS } from '../../viewer-fields.ts';
import { wholeListRoute } from '../../whole-list-route.ts';

export const notificationRoutes: readonly Route[] = [
  wholeListRoute({
    path: '/v1/admin/channels',
    summary: 'Every channel, and the events that go to it',
    role: 'viewer',
    item: channelSchema,
    viewerFields: listFields(CHANNEL_FIELDS),
    list: ({ reprise }) => reprise.notifications.channels(),
  }),
  route({
    method: 'post',
    path: '/v1/admin/channels/{name}/test',
    summary: "Send a test message, and give its job's id",
    role: 'operator',
    status: 202,
    response: z.object({ id: z.string() }),
    run: ({ reprise, actor, param }) => reprise.notifications.as(actor).test(param('name')),
  }),
  route({
    method: 'get',
    path: '/v1/admin/notifications',
    summary: 'The notifications, sent or not, latest first',
    role: 'viewer',
    query: notificationSearchSchema,
    response: listOf(notificationSchema),
    viewerFields: listFields(NOTIFICATION_FIELDS),
    run: ({ reprise, query }) => reprise.notifications.list(query),
  }),
];
