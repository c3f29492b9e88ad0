import { getPath } from 'hono/utils/url';
import { hasCode, RepriseError } from '../core/reprise-error.ts';
import { createApi } from '../http/create-api.ts';
import { respond, respondWithError } from '../http/respond.ts';
import { UploadBudget } from '../http/upload-budget.ts';
import { countUnapplied, renewCronHeartbeat } from '../store/d1/worker-queries.ts';
import { assetsPanel } from './assets-panel.ts';
import { type Invocation, invoke } from './invocation.ts';
import { RequestBody } from './request-body.ts';
import type { WorkerSettings } from './worker-options.ts';

/** For saying what became of work that was cut short. */
const REPLY_QUERIES = 3;

/** The scheduled runs count as a live worker until they have been silent for this long, and for two of their gaps. */
const CRON_SILENCE_MS = 900_000;

/** The requests that one isolate serves share its 128 MB. */
const uploadBudget = new UploadBudget(8 * 1024 * 1024);

const DONE = ['queued', 'discarded', 'restored', 'undone', 'removed'];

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
  const path = getPath(request);
  let settings: WorkerSettings | undefined;
  try {
    settings = settingsOf();
    const file = await assetsPanel(settings.assets)(request, path);
    return file ?? (await invoke(settings, env, (invocation) => callApi(invocation, request, body, path)));
  } catch (error) {
    if (settings && (hasCode(error, 'unavailable') || hasCode(error, 'not_found')))
      return respondWithError(error, report);
    // A fault in the set-up is not for strangers to read, and a 4xx would make a client drop its events.
    report(error);
    return respondWithError(new RepriseError('invalid_config', 'The Worker cannot start. Its log says why.'), report);
  }
}

async function callApi(invocation: Invocation, request: Request, body: RequestBody, path: string): Promise<Response> {
  const { reprise, engine, queries, settings, runs } = invocation;
  const { store, events } = engine.runtime;
  const cronIsAlive = runs && store.now() - runs.at < Math.max(CRON_SILENCE_MS, 2 * runs.gapMs);
  // A database that takes no writes, as when the day's allowance is used up, can still be read.
  if (cronIsAlive && /^\/(v1\/admin\/|metrics)/.test(path)) await renewCronHeartbeat(store).catch(events.report);

  const api = createApi(reprise, { adminToken: settings.adminToken, uploadBudget });
  const response = await queries.keeping(REPLY_QUERIES, async () => api(request, body));
  if (response.ok && /^\/v1\/admin\/dlq\/\w+-matching$/.test(path)) return withUnapplied(invocation, response);
  const [, replayId] = /^\/v1\/admin\/replays\/([^/]+)\/(?:pause|cancel)$/.exec(path) ?? [];
  // The replay has stopped by then, and later runs take back the rest of its entries.
  return replayId && queries.ranOut ? respond(await reprise.dlq.getReplay(replayId)) : response;
}

/** What a bulk action has recorded is as good as done, and must not be asked for again. */
async function withUnapplied({ engine }: Invocation, response: Response): Promise<Response> {
  const reply = (await response.json()) as Record<string, number> & { remaining: number };
  const done = DONE.find((name) => name in reply);
  if (!done) return respond(reply);
  const applying = reply.remaining > 0 ? Math.min(reply.remaining, await countUnapplied(engine.runtime.store)) : 0;
  return respond({ ...reply, [done]: (reply[done] ?? 0) + applying, remaining: reply.remaining - applying, applying });
}
