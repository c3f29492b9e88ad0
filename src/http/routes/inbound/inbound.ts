import { z } from 'zod';
import { receiveWebhook } from '../../../inbound/receive-webhook.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { readBytes } from '../../read-body.ts';
import { type Route, route } from '../../route.ts';

export const inboundRoute: Route = route({
  method: 'post',
  path: '/v1/inbound/{queue}',
  summary: "Take a webhook from Stripe, GitHub, Shopify or a Standard Webhooks sender. It needs the sender's signature",
  role: 'open',
  // A sender's URL may have any query, which is ignored.
  query: z.object({}),
  rawBody: { '*/*': z.string() },
  response: z.object({ id: z.string(), duplicate: z.boolean().describe('Whether the sender had sent it before') }),
  run: (call) =>
    receiveWebhook(call.reprise[INSIDE].engine, call.param('queue'), Object.fromEntries(call.request.headers), (max) =>
      readBytes(call, max),
    ),
});
