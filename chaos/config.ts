import { PIPELINE, SMALL_BYTES, SMALL_QUEUE } from './events.ts';
import { CHANNEL_PATH } from './receiver.ts';
import { CHANNEL, RUN_QUEUE, SCHEDULES, termsOf } from './schedules.ts';
import { LEASE_MS, MAX_RETRIES } from './workload.ts';

/** The contents of every process's reprise.yaml. Each tells the receiver its name. */
export function writeConfig(receiverUrl: string, otherChannels: object = {}): object {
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
    },
    pipelines: { [PIPELINE.name]: PIPELINE.options },
    schedules: Object.fromEntries(SCHEDULES.file.map((name) => [name, termsOf(name)])),
    channels: {
      // Only the schedules that name it tell it anything. They flap, and with `gather` such news may wait ten minutes.
      [CHANNEL]: { webhook: { url: receiverUrl + CHANNEL_PATH }, events: [], gather: '0s' },
      ...otherChannels,
    },
  };
}
