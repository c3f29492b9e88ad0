import { PIPELINE, SMALL_BYTES, SMALL_QUEUE } from './events.ts';
import { configureKeyedQueues, KEYED_QUEUES } from './keyed-queues.ts';
import { PULLED_QUEUE } from './pull.ts';
import { CHANNEL_PATH } from './receiver.ts';
import { CHANNEL, RUN_QUEUE, SCHEDULES, scheduleOptionsOf } from './schedules.ts';
import { RESUMED_QUEUE, STEP_NAMES, STEP_PATH } from './steps.ts';
import { LEASE_MS, MAX_RETRIES } from './workload.ts';

/**
 * The contents of the reprise.yaml that all processes share. Each process sends its name to the receiver as the user
 * agent.
 */
export function writeConfig(receiverUrl: string, otherChannels: object = {}, keyedQueues = KEYED_QUEUES): object {
  const plain = {
    webhook: { url: receiverUrl, headers: { 'user-agent': `\${CHAOS_PROCESS}` } },
    retry: { every: '200ms', maxRetries: MAX_RETRIES },
    concurrency: 32,
    breaker: false,
  };
  return {
    lease: `${LEASE_MS}ms`,
    logLevel: 'error',
    queues: {
      plain,
      guarded: { ...plain, breaker: { cooldown: '20ms', maxCooldown: '50ms' } },
      [SMALL_QUEUE]: { ...plain, maxPayloadBytes: SMALL_BYTES },
      [RUN_QUEUE]: plain,
      [PULLED_QUEUE]: { pull: true, retry: plain.retry, order: { by: 'key', onDeadLetter: 'skip' } },
      ...configureKeyedQueues(plain, keyedQueues),
      [RESUMED_QUEUE]: {
        resume: true,
        retry: plain.retry,
        steps: STEP_NAMES.map((name) => ({ name, webhook: { url: receiverUrl + STEP_PATH + name } })),
      },
    },
    pipelines: { [PIPELINE.name]: PIPELINE.options },
    schedules: Object.fromEntries(SCHEDULES.file.map((name) => [name, scheduleOptionsOf(name)])),
    channels: {
      // The channel subscribes to no events, so only the schedules that name it notify it. They fail often, and unless
      // `gather` is 0 their notifications could be delayed by ten minutes.
      [CHANNEL]: { webhook: { url: receiverUrl + CHANNEL_PATH }, events: [], gather: '0s' },
      ...otherChannels,
    },
  };
}
