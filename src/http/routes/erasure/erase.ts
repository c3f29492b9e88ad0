import { eraseSchema, erasureSchema } from '../../../core/erasure/erase-request.ts';
import { type Route, route } from '../../route.ts';

export const eraseRoute: Route = route({
  method: 'post',
  path: '/v1/admin/erase',
  summary: 'Erase the jobs in every status that match a filter, with all that belongs to them',
  role: 'admin',
  auditRefusalsAs: 'erase',
  body: eraseSchema,
  response: erasureSchema,
  run: ({ dlq, body }) => dlq.erase(body),
});
