import ms from 'ms';
import type { Notice } from '../notifications/notice.ts';
import { errorLine, page } from '../notifications/notices.ts';

export function bridgeDown(queue: string, error: string): Notice {
  return {
    event: 'bridge_down',
    title: `The bridge of ${queue} is down`,
    lines: ['Its dead letters stay in the broker, and its replays wait. Reprise keeps trying.', errorLine(error)],
    page: page(['queues', queue]),
    queues: [queue],
  };
}

export function bridgeUp(queue: string, downMs: number): Notice {
  return {
    event: 'bridge_up',
    title: `The bridge of ${queue} is working again`,
    lines: [`It was down for ${ms(Math.max(0, downMs), { long: true })}.`],
    page: page(['queues', queue]),
    queues: [queue],
  };
}
