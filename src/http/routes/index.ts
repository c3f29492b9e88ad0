import { z } from 'zod';
import { jsonText } from '../respond.ts';
import { type Route, route } from '../route.ts';
import { accountRoutes } from './access/accounts.ts';
import { sessionRoutes } from './access/session.ts';
import { actionRoutes } from './dlq/actions.ts';
import { payloadValuesRoute } from './dlq/payload-values.ts';
import { readingRoutes } from './dlq/reading.ts';
import { transferRoutes } from './dlq/transfer.ts';
import { eraseRoute } from './erasure/erase.ts';
import { healthRoutes } from './health.ts';
import { inboundRoute } from './inbound/inbound.ts';
import { addingRoutes } from './jobs/adding.ts';
import { oneJobRoutes } from './jobs/one-job.ts';
import { notificationRoutes } from './notifications/notifications.ts';
import { eventRoutes } from './pipelines/events.ts';
import { pullRoutes } from './pull/pull.ts';
import { groupRoutes } from './queues/groups.ts';
import { queueRoutes } from './queues/queues.ts';
import { replayRoutes } from './replays/replays.ts';
import { scheduleRoutes } from './schedules/schedules.ts';
import { observingRoutes } from './stats/observing.ts';

let document: Promise<string> | undefined;

/** Every endpoint. Where two paths could match a request, the earlier one takes it. */
export const ROUTES: readonly Route[] = [
  ...addingRoutes,
  ...eventRoutes,
  inboundRoute,
  ...pullRoutes,
  ...observingRoutes,
  ...transferRoutes,
  ...readingRoutes,
  payloadValuesRoute,
  ...oneJobRoutes,
  ...replayRoutes,
  ...actionRoutes,
  eraseRoute,
  ...queueRoutes,
  ...groupRoutes,
  ...scheduleRoutes,
  ...notificationRoutes,
  ...accountRoutes,
  ...sessionRoutes,
  ...healthRoutes,
  route({
    method: 'get',
    path: '/openapi.json',
    summary: 'This document',
    role: 'open',
    response: z.record(z.string(), z.unknown()),
    async run() {
      document ??= import('../openapi.ts').then(({ describeApi }) => describeApi(ROUTES));
      return jsonText(await document);
    },
  }),
];
