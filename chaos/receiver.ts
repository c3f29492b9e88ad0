import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { crc32 } from 'node:zlib';
import type { KeyedPayload } from './keyed-queues.ts';
import { recordAcceptLags } from './lags.ts';
import { jobNumber } from './ledgers.ts';
import type { Run } from './run.ts';
import { LATER_HOLD_MS, RUN_TREATMENTS, type Treatment } from './schedules.ts';
import { STEP_HOLD_MS, STEP_PATH, type StepPayload } from './steps.ts';
import { FATES, type Fate, LEASE_MS, type Payload } from './workload.ts';

/** Where channels post, after the receiver's URL. */
export const CHANNEL_PATH = 'channel';

/** One message in this many is refused, if it is a first attempt. */
const MESSAGES_FOR_EACH_REFUSAL = 5;

export interface Receiver {
  readonly url: string;
  /** How far the deliveries have come: one more than the highest `place` in any delivered payload. */
  reached: number;
  /** Requests that it has yet to answer. */
  holding: number;
  /** How many runs of each schedule it has seen. */
  readonly runs: Map<string, number>;
}

interface ChannelBody {
  readonly type: string;
  readonly data: { readonly items: readonly { job_id?: string }[]; readonly more: number };
}

/** Asks for an immediate retry. Scheduled runs and notifications would otherwise wait longer than a chaos run lasts. */
const RETRY_NOW = { 'retry-after': '0' };

type Reply = (status: number, headers?: Record<string, string>) => void;

/**
 * Starts the webhook receiver. It answers as the `fate` in each payload says (see `FATES`), and records every request
 * in a ledger.
 */
export async function startReceiver(run: Run): Promise<Receiver> {
  const known = new Map<number, { fate: Fate; seen: number }>();
  /** How often each step of each job has been requested. */
  const stepRequests = new Map<string, number>();
  let messages = 0;

  function treat({ schedule, fate = 'fine' }: Partial<Payload>): Treatment {
    if (schedule === undefined) return { fate, holdMs: fate === 'slow' ? 1.5 * LEASE_MS : 0 };
    const earlier = receiver.runs.get(schedule) ?? 0;
    receiver.runs.set(schedule, earlier + 1);
    return RUN_TREATMENTS[earlier % RUN_TREATMENTS.length] as Treatment;
  }

  function takeDelivery(headers: IncomingHttpHeaders, body: Buffer, reply: Reply): void {
    const from = Date.now();
    const payload = JSON.parse(body.toString()) as Partial<Payload & KeyedPayload>;
    const isRun = payload.schedule !== undefined;
    const id = jobNumber(String(headers['webhook-id']));
    const attempt = Number(headers['reprise-attempt']);
    const worker = String(headers['user-agent']);
    const again = known.get(id);
    const { fate, holdMs: usualMs } = again ? { fate: again.fate, holdMs: isRun ? LATER_HOLD_MS : 0 } : treat(payload);
    const holdMs = payload.holdMs ?? usualMs;
    const seen = again?.seen ?? 0;
    if (isRun || fate !== 'fine') known.set(id, { fate, seen: seen + 1 });
    const { answers } = FATES[fate];
    const status = answers[Math.min(seen, answers.length - 1)] as number;
    const answer = (): void => {
      run.ledgers.deliveries.append({ id, attempt, digest: crc32(body), worker, status, from, until: Date.now() });
      reply(status, isRun ? RETRY_NOW : undefined);
      receiver.holding--;
    };
    receiver.reached = Math.max(receiver.reached, (payload.place ?? -1) + 1);
    receiver.holding++;
    if (holdMs > 0) setTimeout(answer, holdMs).unref();
    else answer();
  }

  function takeStep(step: string, headers: IncomingHttpHeaders, body: Buffer, reply: Reply): void {
    const { troubled, fate } = JSON.parse(body.toString()) as StepPayload;
    const key = String(headers['webhook-id']);
    const seen = stepRequests.get(key) ?? 0;
    stepRequests.set(key, seen + 1);
    const { answers } = FATES[step === troubled ? fate : 'fine'];
    const status = answers[Math.min(seen, answers.length - 1)] as number;
    const id = jobNumber(key.slice(0, key.lastIndexOf('_')));
    run.ledgers.stepCalls.append({ id, step, attempt: Number(headers['reprise-attempt']), key, status });
    setTimeout(reply, STEP_HOLD_MS, status).unref();
  }

  function takerOf(path: string): typeof takeDelivery {
    if (path.startsWith(STEP_PATH)) return takeStep.bind(null, path.slice(STEP_PATH.length));
    return path === CHANNEL_PATH ? takeMessage : takeDelivery;
  }

  function takeMessage(headers: IncomingHttpHeaders, body: Buffer, reply: Reply): void {
    const { type, data } = JSON.parse(body.toString()) as ChannelBody;
    const status = ++messages % MESSAGES_FOR_EACH_REFUSAL === 0 && headers['reprise-attempt'] === '1' ? 503 : 200;
    const jobs = data.items.flatMap(({ job_id: id }) => (id ? [jobNumber(id)] : []));
    run.ledgers.messages.append({ event: type, jobs, more: data.more, status });
    reply(status, RETRY_NOW);
  }

  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    const take = takerOf(request.url?.slice(1) ?? '');
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () =>
      take(request.headers, Buffer.concat(chunks), (status, headers) =>
        response.writeHead(status, { ...headers, 'content-length': 0 }).end(),
      ),
    );
  }).listen(0, '127.0.0.1');
  recordAcceptLags(run, server);
  run.defer(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const receiver: Receiver = { url, reached: 0, holding: 0, runs: new Map() };
  return receiver;
}
