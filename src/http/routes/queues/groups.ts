import { groupInfoSchema, groupOverviewSchema } from '../../../core/groups/group-view.ts';
import { placementFilterShape, writtenPlacementSchema } from '../../../core/jobs/placement.ts';
import { listOf } from '../../../core/list.ts';
import { blockedKeySchema } from '../../../core/order/blocked-key-view.ts';
import { strict } from '../../../core/validate.ts';
import { type Route, route } from '../../route.ts';
import { BLOCKED_KEY_FIELDS, GROUP_FIELDS, GROUP_OVERVIEW_FIELDS, listFields } from '../../viewer-fields.ts';

// A group is never named in a path, because a name such as ".." cannot be written there.
const oneGroup = strict({
  group: writtenPlacementSchema.nullable().describe('Null means the jobs that have no group'),
});

export const groupRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/admin/queues/{queue}/groups',
    summary: "A queue's largest, failing and held groups",
    role: 'viewer',
    response: groupOverviewSchema,
    viewerFields: GROUP_OVERVIEW_FIELDS,
    run: ({ dlq, param }) => dlq.groups(param('queue')),
  }),
  route({
    method: 'get',
    path: '/v1/admin/queues/{queue}/groups/state',
    summary: 'One group, or without a name the jobs that have no group',
    role: 'viewer',
    query: strict({ group: placementFilterShape.group }),
    response: groupInfoSchema,
    viewerFields: GROUP_FIELDS,
    run: ({ dlq, param, query }) => dlq.group(param('queue'), query.group ?? null),
  }),
  route({
    method: 'post',
    path: '/v1/admin/queues/{queue}/groups/pause',
    summary: "Stop every process from starting one group's jobs",
    role: 'operator',
    body: oneGroup,
    response: groupInfoSchema,
    run: ({ dlq, param, body }) => dlq.pauseGroup(param('queue'), body.group),
  }),
  route({
    method: 'post',
    path: '/v1/admin/queues/{queue}/groups/resume',
    summary: 'Undo the pause of a group',
    role: 'operator',
    body: oneGroup,
    response: groupInfoSchema,
    run: ({ dlq, param, body }) => dlq.resumeGroup(param('queue'), body.group),
  }),
  route({
    method: 'get',
    path: '/v1/admin/queues/{queue}/blocked-keys',
    summary: 'Up to 20 order keys whose jobs wait behind a dead letter',
    role: 'viewer',
    response: listOf(blockedKeySchema),
    viewerFields: listFields(BLOCKED_KEY_FIELDS),
    run: ({ dlq, param }) => dlq.blockedKeys(param('queue')),
  }),
];
