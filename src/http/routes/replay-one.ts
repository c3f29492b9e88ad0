import { entrySchema } from '../../core/entry-view.ts';
import { jsonSourceAt } from '../../core/json-source.ts';
import { LIMITS } from '../../core/limits.ts';
import { parseJson, RawJson } from '../../core/payload.ts';
import { validate } from '../../core/validate.ts';
import { replayOptionsSchema } from '../../dlq/action-schemas.ts';
import { findJobSummary } from '../../dlq/search.ts';
import { INSIDE } from '../../library/reprise.ts';
import { readText } from '../read-body.ts';
import { type Route, route } from '../route.ts';

/** It reads its own body, as a corrected payload must keep its bytes. */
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
    const text = await readText(call, maxPayloadBytes + LIMITS.requestBytes, LIMITS.jsonDepth + 1);
    if (text.trim() === '') return call.dlq.replay(id);
    validate(replayOptionsSchema, parseJson(text, 'request body'), 'request body');
    const payload = jsonSourceAt(text, ['payload']);
    return call.dlq.replay(id, { payload: payload === undefined ? undefined : new RawJson(payload) });
  },
});
