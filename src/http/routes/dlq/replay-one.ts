import type { z } from 'zod';
import { entrySchema } from '../../../core/dlq/entry-view.ts';
import { LIMITS } from '../../../core/limits.ts';
import type { RerunOptions } from '../../../core/steps/rerun.ts';
import { type Condition, replayOptionsSchema } from '../../../dlq/action-schemas.ts';
import { findJobSummary } from '../../../dlq/search.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { readWithPayload } from '../../read-body.ts';
import { type Route, route } from '../../route.ts';
import { snakeSchema } from '../../snake-case.ts';
import type { Wire } from '../../wire.ts';

const BODY = snakeSchema(replayOptionsSchema) as z.ZodType<Wire<Condition & RerunOptions>>;

/** This route reads the body itself, because a corrected payload must keep its exact bytes. */
export const replayOneRoute: Route = route({
  method: 'post',
  path: '/v1/admin/dlq/{id}/replay',
  summary: 'Replay one job, with a corrected payload if one is given',
  role: 'operator',
  body: replayOptionsSchema,
  rawBody: { 'application/json': replayOptionsSchema },
  response: entrySchema,
  async run(call) {
    const id = call.param('id');
    const { store, queues } = call.reprise[INSIDE].engine.runtime;
    const job = await findJobSummary(store, id);
    const maxPayloadBytes = job ? (await queues.definitionOf(job.queue)).maxPayloadBytes : LIMITS.defaultPayloadBytes;
    const { fields, payload } = await readWithPayload(call, BODY, maxPayloadBytes);
    if (payload !== undefined) await call.redaction?.refuseReplacing({ ids: [id] });
    return call.dlq.replay(id, {
      payload,
      ifVersion: fields.if_version,
      fromStep: fields.from_step,
      restart: fields.restart,
    });
  },
});
