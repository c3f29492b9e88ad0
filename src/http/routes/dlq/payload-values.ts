import { payloadValuesRequestSchema, payloadValuesSchema, readPayloadValues } from '../../../dlq/payload-values.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { type Route, route } from '../../route.ts';

export const payloadValuesRoute: Route = route({
  method: 'get',
  path: '/v1/admin/payload-values',
  summary: "One field of some jobs' payloads",
  role: 'operator',
  query: payloadValuesRequestSchema,
  response: payloadValuesSchema,
  run: ({ reprise, query }) => readPayloadValues(reprise[INSIDE].engine.runtime.store, query),
});
