import * as icons from 'lucide-react';
import { type ComponentType, lazy } from 'react';
import type { Role } from '../../../src/core/role.ts';

/** A page's module has its component as the default export. `id` is what stands for `:id` in its path. */
export interface PageRoute {
  readonly path: string;
  readonly View: ComponentType<{ id: string }>;
  /** Its line in the side menu, which stays lit on the paths below it. */
  readonly menu?: readonly [label: string, icon: icons.LucideIcon];
  /** The least role that may open it. Default: viewer. */
  readonly role?: Role;
}

/** Every page, in the menu's order. */
export const PAGES: readonly PageRoute[] = [
  { path: '/', View: lazy(() => import('./retries/retries-page.tsx')), menu: ['Retries', icons.RotateCcw] },
  { path: '/jobs/:id', View: lazy(() => import('./entry/entry-page.tsx')) },
  { path: '/replays', View: lazy(() => import('./replays/replays-page.tsx')), menu: ['Replays', icons.History] },
  { path: '/replays/:id', View: lazy(() => import('./replays/replay-page.tsx')) },
  { path: '/queues', View: lazy(() => import('./queues/queues-page.tsx')), menu: ['Queues', icons.Layers] },
  { path: '/queues/:id', View: lazy(() => import('./queues/queue-page.tsx')) },
  {
    path: '/schedules',
    View: lazy(() => import('./schedules/schedules-page.tsx')),
    menu: ['Schedules', icons.CalendarClock],
  },
  { path: '/schedules/:id', View: lazy(() => import('./schedules/schedule-page.tsx')) },
  {
    path: '/notifications',
    View: lazy(() => import('./notifications/notifications-page.tsx')),
    menu: ['Notifications', icons.Bell],
  },
  { path: '/insights', View: lazy(() => import('./insights/insights-page.tsx')), menu: ['Insights', icons.ChartLine] },
  { path: '/audit', View: lazy(() => import('./audit/audit-page.tsx')), menu: ['Audit', icons.ScrollText] },
  {
    path: '/access',
    View: lazy(() => import('./access/access-page.tsx')),
    menu: ['Users and tokens', icons.Users],
    role: 'admin',
  },
];
