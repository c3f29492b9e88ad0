import { deletedQueueSchema } from '../../../core/queues/deleted-queue.ts';
import { queueInfoSchema, workerInfoSchema } from '../../../core/queues/queue-view.ts';
import { type Route, route } from '../../route.ts';
import { listFields, QUEUE_FIELDS, WORKER_FIELDS } from '../../viewer-fields.ts';
import { wholeListRoute } from '../../whole-list-route.ts';

export const queueRoutes: readonly Route[] = [
  wholeListRoute({
    path: '/v1/admin/workers',
    summary: 'The live processes that run jobs',
    role: 'viewer',
    item: workerInfoSchema,
    viewerFields: listFields(WORKER_FIELDS),
    list: ({ dlq }) => dlq.workers(),
  }),
  wholeListRoute({
    path: '/v1/admin/queues',
    summary: 'Every queue, with its policy and counts',
    role: 'viewer',
    item: queueInfoSchema,
    viewerFields: listFields(QUEUE_FIELDS),
    list: ({ dlq }) => dlq.queues(),
  }),
  route({
    method: 'get',
    path: '/v1/admin/queues/{queue}',
    summary: 'One queue',
    role: 'viewer',
    response: queueInfoSchema,
    viewerFields: QUEUE_FIELDS,
    run: ({ dlq, param }) => dlq.queue(param('queue')),
  }),
  route({
    method: 'delete',
    path: '/v1/admin/queues/{queue}',
    summary: 'Delete a queue and its finished jobs, unless it has unfinished jobs, dead letters or a schedule',
    role: 'admin',
    response: deletedQueueSchema,
    run: ({ dlq, param }) => dlq.deleteQueue(param('queue')),
  }),
  route({
    method: 'post',
    path: '/v1/admin/queues/{queue}/pause',
    summary: "Stop every process from starting a queue's jobs",
    role: 'operator',
    response: queueInfoSchema,
    run: ({ dlq, param }) => dlq.pauseQueue(param('queue')),
  }),
  route({
    method: 'post',
    path: '/v1/admin/queues/{queue}/resume',
    summary: 'Undo a pause',
    role: 'operator',
    response: queueInfoSchema,
    run: ({ dlq, param }) => dlq.resumeQueue(param('queue')),
  }),
];
