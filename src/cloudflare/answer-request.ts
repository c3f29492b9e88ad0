import { getPath } from 'hono/utils/url';
import { hasCode, RepriseError } from '../core/reprise-error.ts';
import { createApi } from '../http/create-api.ts';
import { respondWithError } from '../http/respond.ts';
import { UploadBudget } from '../http/upload-budget.ts';
import { renewCronHeartbeat } from '../store/d1/worker-queries.ts';
import { assetsPanel } from './assets-panel.ts';
import { type Invocation, invoke } from './invocation.ts';
import { RequestBody } from './request-body.ts';
import type { WorkerSettings } from './worker-options.ts';

/**
 * The scheduled runs are listed as a live worker until none has started for this long, or for twice the interval
 * between the last two runs if that is longer.
 */
const CRON_SILENCE_MS = 900_000;

/** The requests that one isolate serves share its 128 MB. */
const uploadBudget = new UploadBudget(8 * 1024 * 1024);

/** Answers for the panel or the API. It never rejects. */
export async function answerRequest(
  request: Request,
  env: unknown,
  settingsOf: () => WorkerSettings,
): Promise<Response> {
  const body = new RequestBody(request);
  const response = await answer(request, body, env, settingsOf);
  if (response.status >= 400) await body.discardRest();
  return response;
}

async function answer(
  request: Request,
  body: RequestBody,
  env: unknown,
  settingsOf: () => WorkerSettings,
): Promise<Response> {
  const report = (error: unknown): void => console.error('Reprise:', error);
  let settings: WorkerSettings | undefined;
  try {
    settings = settingsOf();
    const file = await assetsPanel(settings.assets)(request, getPath(request));
    return file ?? (await invoke(settings, env, (invocation) => callApi(invocation, request, body)));
  } catch (error) {
    if (settings && (hasCode(error, 'unavailable') || hasCode(error, 'not_found')))
      return respondWithError(error, report);
    // The details of a configuration error go only to the log, because the caller is not authenticated. The status is
    // 500, because a 4xx status would make a client drop its events.
    report(error);
    return respondWithError(new RepriseError('invalid_config', 'The Worker cannot start. Its log says why.'), report);
  }
}

async function callApi(invocation: Invocation, request: Request, body: RequestBody): Promise<Response> {
  const api = createApi(invocation.reprise, {
    adminToken: invocation.settings.adminToken,
    uploadBudget,
    beforeAdminRoute: () => keepCronListed(invocation),
  });
  return api(request, body);
}

/**
 * A heartbeat expires within seconds, but scheduled runs are at least a minute apart. As long as the runs keep coming,
 * this renews their heartbeat, so that operators are not told that the queues have no worker.
 */
async function keepCronListed({ engine, runs }: Invocation): Promise<void> {
  const { store, events } = engine.runtime;
  if (!runs || store.now() - runs.at >= Math.max(CRON_SILENCE_MS, 2 * runs.gapMs)) return;
  // The request goes on if this write fails. D1 still answers reads after the day's allowance of writes is used up.
  await renewCronHeartbeat(store).catch(events.report);
}
