import * as icons from 'lucide-react';
import type { ComponentType } from 'react';
import type { Role } from '../../../src/core/access/role.ts';

/** A page's module has its component as the default export. `id` is what stands for `:id` in its path. */
export interface PageRoute {
  readonly path: string;
  load(): Promise<{ default: ComponentType<{ id: string }> }>;
  /** Its line in the side menu, which stays lit on the paths below it. */
  readonly menu?: readonly [label: string, icon: icons.LucideIcon];
  /** The least role that may open it. Default: viewer. */
  readonly role?: Role;
}

/** Every page, in the menu's order. */
export const PAGES: readonly PageRoute[] = [
  { path: '/', load: () => import('./retries/retries-page.tsx'), menu: ['Retries', icons.RotateCcw] },
  { path: '/jobs/:id', load: () => import('./entry/entry-page.tsx') },
  { path: '/replays', load: () => import('./replays/replays-page.tsx'), menu: ['Replays', icons.History] },
  { path: '/replays/:id', load: () => import('./replays/replay-page.tsx') },
  { path: '/queues', load: () => import('./queues/queues-page.tsx'), menu: ['Queues', icons.Layers] },
  { path: '/queues/:id', load: () => import('./queues/queue-page.tsx') },
  {
    path: '/schedules',
    load: () => import('./schedules/schedules-page.tsx'),
    menu: ['Schedules', icons.CalendarClock],
  },
  { path: '/schedules/:id', load: () => import('./schedules/schedule-page.tsx') },
  {
    path: '/notifications',
    load: () => import('./notifications/notifications-page.tsx'),
    menu: ['Notifications', icons.Bell],
  },
  { path: '/insights', load: () => import('./insights/insights-page.tsx'), menu: ['Insights', icons.ChartLine] },
  { path: '/audit', load: () => import('./audit/audit-page.tsx'), menu: ['Audit', icons.ScrollText] },
  {
    path: '/access',
    load: () => import('./access/access-page.tsx'),
    menu: ['Users and tokens', icons.Users],
    role: 'admin',
  },
];
