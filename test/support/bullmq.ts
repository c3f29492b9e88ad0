import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as bullmq6 from 'bullmq';
import * as bullmq5 from 'bullmq-5';
import { Redis } from 'ioredis';
import { inject, onTestFinished } from 'vitest';
import { findFreePort, waitForLog } from './postgres-cluster.ts';
import { tempFolder } from './temp-folder.ts';

/** Null where there is no Redis to test on. */
export const redisProgram = inject('redis');

export const REDIS_PASSWORD = 'pass/wörd+of@redis';

/** The packages to install beside Reprise for each version of BullMQ, as folders of node_modules. */
export const BULLMQ_PACKAGES = { 5: { bullmq: 'bullmq-5', ioredis: 'bullmq-5/node_modules/ioredis' }, 6: {} };

/** What a team already has: a Redis server, a queue, and a worker. */
export async function declareBullmqApp(version: 5 | 6 = 6, jobOptions: bullmq6.JobsOptions = {}) {
  const port = await findFreePort();
  const settings = { bind: '127.0.0.1', port, dir: tempFolder(), save: '', requirepass: REDIS_PASSWORD };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = spawn(redisProgram as string, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(server, 'close');
  onTestFinished(async () => {
    server.kill('SIGKILL');
    await closed;
  });
  await waitForLog(server.stdout, 'Ready to accept connections');

  const { Queue, Worker } = (version === 5 ? bullmq5 : bullmq6) as typeof bullmq6;
  const connection = { host: '127.0.0.1', port, password: REDIS_PASSWORD };
  const queue = new Queue('resize', { connection, defaultJobOptions: jobOptions });
  const redis = new Redis(connection);
  let worker: bullmq6.Worker | undefined;
  const urlOf = (otherPort = port, password = REDIS_PASSWORD) =>
    `redis://:${encodeURIComponent(password)}@127.0.0.1:${otherPort}`;
  const work = async (job: bullmq6.Job) => {
    if (!app.isBroken) return void app.handled.push(job);
    app.failures++;
    throw new Error(job.name === 'crop' ? `No size for image ${job.id}` : 'The disk is full');
  };
  const app = {
    port,
    queue,
    redis,
    urlOf,
    bullmq: { url: urlOf(), queue: 'resize' },
    isBroken: true,
    failures: 0,
    handled: [] as bullmq6.Job[],
    startConsumer() {
      worker = new Worker('resize', work, { connection, concurrency: 50 });
      return worker.waitUntilReady();
    },
    stopConsumer: () => worker?.close(),
  };
  onTestFinished(async () => {
    await app.stopConsumer();
    await queue.close();
    redis.disconnect();
  });
  await app.startConsumer();
  return app;
}
