import { Pool } from 'undici';
import { DELIVERY_CONCURRENCY, type Handler, type Task } from './connection.ts';

/** The task as a function. No peer sends webhooks by itself, so each gets the same undici pool to do it with. */
export function peerHandler(task: Task, cleanup: AsyncDisposableStack): Handler {
  if ('handler' in task) return task.handler;

  const { origin, pathname } = new URL(task.url);
  const pool = new Pool(origin, { connections: DELIVERY_CONCURRENCY });
  cleanup.defer(() => pool.close());
  return async (event) => {
    const { statusCode, body } = await pool.request({
      method: 'POST',
      path: pathname,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(event),
    });
    await body.dump();
    if (statusCode >= 300) throw new Error(`The receiver answered ${statusCode}`);
  };
}
