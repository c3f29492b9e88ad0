import { operateSchedules } from './operate-schedules.ts';
import { operate } from './operators.ts';
import type { Producers } from './producers.ts';
import type { Receiver } from './receiver.ts';
import type { Run } from './run.ts';
import { SCHEDULE_NAMES } from './schedules.ts';
import { Senders } from './senders.ts';
import type { ServeProcess } from './serve-process.ts';
import { QUEUES } from './workload.ts';

const JOBS_FOR_EACH_EVENT = 20;

interface Scene {
  readonly run: Run;
  readonly servers: readonly ServeProcess[];
  readonly producers: Producers;
  readonly receiver: Receiver;
  /** How many operators act on the producers' jobs. */
  readonly operators: number;
}

/** Sends events, and operates the DLQ and the schedules, until `work` is done and every schedule has had a run. */
export async function operateBeside(scene: Scene, work: Promise<unknown>): Promise<void> {
  const { run, servers, producers, receiver, operators } = scene;
  const senders = new Senders(run, servers);
  const allowedEvents = (): number => producers.acknowledged / JOBS_FOR_EACH_EVENT;
  const subject = { queues: QUEUES, producer: producers };
  let done = false;
  const busy = (): boolean => !done;
  await Promise.all([
    work.then(() => {
      done = true;
    }),
    ...Array.from({ length: operators }, (_, index) => operate(run, `operator ${index}`, servers, subject, busy)),
    ...['sender 0', 'sender 1'].map((name) => senders.send(name, allowedEvents, busy)),
    operateSchedules(run, servers, () => busy() || receiver.runs.size < SCHEDULE_NAMES.length),
  ]);
}
