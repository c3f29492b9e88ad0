import { z } from 'zod';
import { parseJson } from '../../../core/jobs/payload.ts';
import { LIMITS } from '../../../core/limits.ts';
import { nameSchema } from '../../../core/name.ts';
import { pulledJobSchema, renewedSchema, settledSchema } from '../../../core/pull/pull-replies.ts';
import {
  claimRequestSchema,
  isBareSuccesses,
  renewRequestSchema,
  settleRequestSchema,
} from '../../../core/pull/pull-requests.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { validate } from '../../../core/validate.ts';
import type { PullClaimer } from '../../../engine/pull/pull-claimer.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { requireQueue } from '../../../queues/queues.ts';
import { hangUpSignalOf } from '../../hang-up.ts';
import { readText } from '../../read-body.ts';
import { SUBJECT } from '../../read-chunks.ts';
import { jsonText } from '../../respond.ts';
import { type Call, type Route, route } from '../../route.ts';
import { handoutsText } from './handouts-text.ts';

export const pullRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/v1/queues/{queue}/claim',
    summary: 'Take due jobs of a pull queue, each with a lease and a receipt',
    role: 'worker',
    body: claimRequestSchema,
    response: z.object({ jobs: z.array(pulledJobSchema) }),
    async run(call) {
      const { max, wait = 0 } = call.body;
      const claimer = await claimerOf(call);
      const handouts = await claimer.claim(max, wait, hangUpSignalOf(call.request));
      const { runtime } = call.reprise[INSIDE].engine;
      return new Response(handoutsText(handouts, runtime, claimer.runner.definition.body === 'any'), jsonText(''));
    },
  }),
  route({
    method: 'post',
    path: '/v1/queues/{queue}/renew',
    summary: 'Extend the leases of claimed jobs, and learn whether they were discarded',
    role: 'worker',
    rawBody: { 'application/json': renewRequestSchema },
    response: z.object({ results: z.array(renewedSchema) }),
    async run(call) {
      const { receipts } = validate(renewRequestSchema, await readJson(call), SUBJECT);
      const { settler } = await claimerOf(call);
      return { results: await call.reprise[INSIDE].engine.calls.during(() => settler.renew(receipts)) };
    },
  }),
  route({
    method: 'post',
    path: '/v1/queues/{queue}/settle',
    summary: 'Report how the attempts of claimed jobs ended',
    role: 'worker',
    rawBody: { 'application/json': settleRequestSchema },
    response: z.object({ results: z.array(settledSchema) }),
    async run(call) {
      const body = await readJson(call);
      const { outcomes } = isBareSuccesses(body) ? body : validate(settleRequestSchema, body, SUBJECT);
      const { settler } = await claimerOf(call);
      const results = await call.reprise[INSIDE].engine.calls.during(() => settler.settle(outcomes));
      return jsonText(JSON.stringify({ results }));
    },
  }),
];

async function readJson(call: Call): Promise<unknown> {
  return parseJson(await readText(call, LIMITS.settleBytes), SUBJECT);
}

async function claimerOf({ reprise, param }: Call): Promise<PullClaimer> {
  const { engine } = reprise[INSIDE];
  const queue = validate(nameSchema, param('queue'), 'queue name');
  if (engine.queryBudget) throw new RepriseError('invalid_input', 'A Cloudflare Worker does not serve pull workers.');
  engine.throwIfNewerSchema();
  if (!engine.pull.isServed(queue)) await requireQueue(engine.runtime, queue);
  return engine.pull.claimerOf(queue);
}
