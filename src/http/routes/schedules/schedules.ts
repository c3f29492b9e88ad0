import { z } from 'zod';
import { pageSchema } from '../../../core/dlq/filter.ts';
import { LIMITS } from '../../../core/limits.ts';
import { listOf } from '../../../core/list.ts';
import { newScheduleSchema, recurrenceSchema, scheduleChangeSchema } from '../../../core/schedules/schedule-options.ts';
import {
  cronPreviewSchema,
  historyLineSchema,
  scheduleDetailSchema,
  scheduleSchema,
} from '../../../core/schedules/schedule-view.ts';
import { scheduleSearchSchema } from '../../../schedules/schedules.ts';
import { readWithPayload } from '../../read-body.ts';
import { type Call, type Route, route } from '../../route.ts';
import { camelValue, snakeSchema } from '../../snake-case.ts';
import {
  CRON_PREVIEW_FIELDS,
  HISTORY_LINE_FIELDS,
  listFields,
  SCHEDULE_DETAIL_FIELDS,
  SCHEDULE_FIELDS,
} from '../../viewer-fields.ts';
import { wholeListRoute } from '../../whole-list-route.ts';

const ONE = '/v1/admin/schedules/{name}';

const CONTROLS = {
  pause: "Stop a schedule's ticks",
  resume: 'Undo a pause or a suspension',
} as const;

/**
 * Reads a schedule from the body. The routes do this themselves, because a schedule's payload must keep its exact
 * bytes.
 */
async function readSchedule<Schema extends z.ZodType>(call: Call, schema: Schema): Promise<z.output<Schema>> {
  const { fields, payload } = await readWithPayload(call, snakeSchema(schema), LIMITS.defaultPayloadBytes);
  return { ...(camelValue(fields) as object), payload } as z.output<Schema>;
}

export const scheduleRoutes: readonly Route[] = [
  wholeListRoute({
    path: '/v1/admin/schedules',
    summary: 'Every schedule, with its next and its latest runs',
    role: 'viewer',
    search: scheduleSearchSchema,
    item: scheduleSchema,
    viewerFields: listFields(SCHEDULE_FIELDS),
    list: ({ schedules, query }) => schedules.list({ status: query.status }),
  }),
  route({
    method: 'post',
    path: '/v1/admin/schedules',
    summary: 'Create a schedule',
    role: 'operator',
    status: 201,
    rawBody: { 'application/json': snakeSchema(newScheduleSchema) },
    response: scheduleDetailSchema,
    run: async (call) => call.schedules.create(await readSchedule(call, newScheduleSchema)),
  }),
  route({
    method: 'get',
    path: ONE,
    summary: 'One schedule, with its payload',
    role: 'viewer',
    response: scheduleDetailSchema,
    viewerFields: SCHEDULE_DETAIL_FIELDS,
    run: ({ schedules, param }) => schedules.get(param('name')),
  }),
  route({
    method: 'patch',
    path: ONE,
    summary: 'Change the options that are given',
    role: 'operator',
    rawBody: { 'application/json': snakeSchema(scheduleChangeSchema) },
    response: scheduleDetailSchema,
    async run(call) {
      const [name, change] = [call.param('name'), await readSchedule(call, scheduleChangeSchema)];
      // In another queue, the payload's hidden fields would be shown.
      if (change.payload !== undefined || change.queue !== undefined)
        await call.redaction?.refuseReplacing({ queue: (await call.schedules.get(name)).queue });
      return call.schedules.update(name, change);
    },
  }),
  route({
    method: 'delete',
    path: ONE,
    summary: 'Delete a schedule',
    role: 'operator',
    response: scheduleDetailSchema,
    run: (call) => call.schedules.remove(call.param('name')),
  }),
  route({
    method: 'get',
    path: `${ONE}/history`,
    summary: "A line for each attempt of a schedule's runs, the latest run first",
    role: 'viewer',
    query: pageSchema,
    response: listOf(historyLineSchema),
    viewerFields: listFields(HISTORY_LINE_FIELDS),
    run: ({ schedules, param, query }) => schedules.history(param('name'), query),
  }),
  ...(Object.keys(CONTROLS) as (keyof typeof CONTROLS)[]).map((verb) =>
    route({
      method: 'post',
      path: `${ONE}/${verb}`,
      summary: CONTROLS[verb],
      role: 'operator',
      response: scheduleDetailSchema,
      run: (call) => call.schedules[verb](call.param('name')),
    }),
  ),
  route({
    method: 'post',
    path: `${ONE}/run`,
    summary: 'Add a run now, unless one is unfinished',
    role: 'operator',
    response: scheduleDetailSchema.extend({ jobId: z.string() }),
    run: (call) => call.schedules.run(call.param('name')),
  }),
  route({
    method: 'get',
    path: '/v1/admin/cron',
    summary: 'A cron in plain words, with its next ticks',
    role: 'viewer',
    query: recurrenceSchema,
    response: cronPreviewSchema,
    viewerFields: CRON_PREVIEW_FIELDS,
    run: ({ schedules, query }) => schedules.preview(query),
  }),
];
