import * as icons from 'lucide-react';
import type { ComponentType } from 'react';
import type { Role } from '../../../src/core/access/role.ts';

/** A page's module exports its component as the default. `id` is the value of `:id` in the page's path. */
export interface PageRoute {
  readonly path: string;
  load(): Promise<{ default: ComponentType<{ id: string }> }>;
  /** The page's item in the side menu. The item is also highlighted on the paths below this page. */
  readonly menu?: readonly [label: string, icon: icons.LucideIcon];
  /** The lowest role that may open the page. The default is viewer. */
  readonly role?: Role;
}

/** Every page, in the menu's order. */
export const PAGES: readonly PageRoute[] = [
  { path: '/', load: () => import('./retries/retries-page.tsx'), menu: ['Retries', icons.RotateCcw] },
  { path: '/jobs/:id', load: () => import('./entry/entry-page.tsx') },
  { path: '/causes/:id', load: () => import('./cause/cause-page.tsx') },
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
  {
    path: '/erasure',
    load: () => import('./erasure/erasure-page.tsx'),
    menu: ['Erasure', icons.Eraser],
    role: 'admin',
  },
];
