import { listOf } from '../../../core/list.ts';
import { replaySchema } from '../../../core/replays/replay-view.ts';
import { replaysRequestSchema } from '../../../replays/replays.ts';
import { type Route, route } from '../../route.ts';
import { listFields, REPLAY_FIELDS } from '../../viewer-fields.ts';

const CONTROLS = {
  pause: 'Stop a bulk replay from sending more',
  resume: 'Undo a pause',
  cancel: 'End a bulk replay, and make its unsent entries pending again',
} as const;

export const replayRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/admin/replays',
    summary: 'Bulk replays, latest first',
    role: 'viewer',
    query: replaysRequestSchema,
    response: listOf(replaySchema),
    viewerFields: listFields(REPLAY_FIELDS),
    run: ({ dlq, query }) => dlq.replays(query),
  }),
  route({
    method: 'get',
    path: '/v1/admin/replays/{id}',
    summary: "One bulk replay, with its progress and each cause's verdict",
    role: 'viewer',
    response: replaySchema,
    viewerFields: REPLAY_FIELDS,
    run: ({ dlq, param }) => dlq.getReplay(param('id')),
  }),
  ...(Object.keys(CONTROLS) as (keyof typeof CONTROLS)[]).map((verb) =>
    route({
      method: 'post',
      path: `/v1/admin/replays/{id}/${verb}`,
      summary: CONTROLS[verb],
      role: 'operator',
      response: replaySchema,
      run: ({ dlq, param }) => dlq[`${verb}Replay`](param('id')),
    }),
  ),
];
