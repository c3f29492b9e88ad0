import type { NoticeEvent } from '../../../../src/core/notifications/notice.ts';

/** What each event means. */
export const EVENTS: Record<NoticeEvent, string> = {
  run_failed: 'A scheduled run has failed, with no retry left',
  schedule_suspended: 'A schedule is suspended',
  schedule_recovered: 'A schedule has recovered',
  schedule_skipping: 'A schedule keeps skipping its ticks',
  dead_letters: 'A cause that had no dead letters gets one',
  breaker_opened: 'A breaker has opened',
  breaker_closed: 'A breaker has closed',
  bridge_down: 'A bridge cannot reach its broker',
  bridge_up: 'A bridge is working again',
  overdue: "A queue's oldest job is long overdue",
  replay_halted: 'A replay has halted',
  replay_finished: 'A replay has finished',
};
