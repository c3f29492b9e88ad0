import { z } from 'zod';
import { RepriseError } from '../../core/reprise-error.ts';
import { type Route, route } from '../route.ts';

const response = z.object({ status: z.literal('ok') });

export const healthRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/healthz',
    summary: 'The process is up',
    role: 'open',
    response,
    run: async () => ({ status: 'ok' }),
  }),
  route({
    method: 'get',
    path: '/readyz',
    summary: 'The database answers, and the workers are able to claim',
    role: 'open',
    response,
    async run({ reprise }) {
      if (await reprise.isReady()) return { status: 'ok' };
      throw new RepriseError('unavailable', "Reprise is not ready. The server's log says why.");
    },
  }),
];
