import { MASK } from '../access/redactor.ts';
import type { Notice } from '../notifications/notice.ts';
import { HiddenFields } from './hidden-fields.ts';

/** Anyone may read a channel, so a notice about a queue that hides fields quotes no error, and names no hidden group. */
export function redactNotice(notice: Notice, byQueue: ReadonlyMap<string, HiddenFields>): Notice {
  const hidden = notice.queues.flatMap((queue) => byQueue.get(queue) ?? []);
  if (hidden.length === 0) return notice;
  const lines = notice.lines.map((line) => line.replace(/^(Error|Step): .*/s, `$1: ${MASK}`));
  const { group, title, page } = notice;
  if (!group || !hidden.some(({ hidesGroup }) => hidesGroup)) return { ...notice, lines };
  const named = title.replace(`the group ${group}`, `the group ${MASK}`);
  return { ...notice, lines, group: MASK, title: named, page: page.replace(/\?.*/s, '') };
}

/** The same parts of a stored notice, which is the payload of a job in a channel's queue. */
export function hiddenInNotices(ofQueues: readonly HiddenFields[]): HiddenFields {
  return new HiddenFields(
    ofQueues.some(({ hidesGroup }) => hidesGroup) ? ['lines', 'group', 'title', 'page'] : ['lines'],
  );
}
