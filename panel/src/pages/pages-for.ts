import { RotateCcw } from 'lucide-react';
import type { Scope } from '../../../src/core/access/scope.ts';
import { PAGES, type PageRoute } from './index.ts';

/** The pages whose data a scope narrows. The others are about the whole installation. */
const SCOPED_PATHS = /^\/($|jobs|causes|replays|queues|schedules|insights|audit)/;

/** A user with a group can only search, read and replay entries, so has two simpler pages in place of all the others. */
const GROUP_PAGES: readonly PageRoute[] = [
  { path: '/', load: () => import('./group/group-entries-page.tsx'), menu: ['Failures', RotateCcw] },
  { path: '/jobs/:id', load: () => import('./group/group-entry-page.tsx') },
];

/** The pages that exist for a user with this scope. */
export function pagesFor({ queues, group }: Scope): readonly PageRoute[] {
  if (group !== undefined) return GROUP_PAGES;
  return queues === undefined ? PAGES : PAGES.filter(({ path }) => SCOPED_PATHS.test(path));
}
