import { z } from 'zod';
import { jsonText } from '../respond.ts';
import { type Route, route } from '../route.ts';
import { accountRoutes } from './accounts.ts';
import { actionRoutes } from './actions.ts';
import { addingRoutes } from './adding.ts';
import { eventRoutes } from './events.ts';
import { healthRoutes } from './health.ts';
import { notificationRoutes } from './notifications.ts';
import { observingRoutes } from './observing.ts';
import { queueRoutes } from './queues.ts';
import { readingRoutes } from './reading.ts';
import { replayRoutes } from './replays.ts';
import { scheduleRoutes } from './schedules.ts';
import { sessionRoutes } from './session.ts';
import { transferRoutes } from './transfer.ts';

let document: Promise<string> | undefined;

/** Every endpoint. Where two paths could match a request, the earlier one takes it. */
export const ROUTES: readonly Route[] = [
  ...addingRoutes,
  ...eventRoutes,
  ...observingRoutes,
  ...transferRoutes,
  ...readingRoutes,
  ...replayRoutes,
  ...actionRoutes,
  ...queueRoutes,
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
