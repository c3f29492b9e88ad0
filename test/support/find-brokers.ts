import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { TestProject } from 'vitest/node';

declare module 'vitest' {
  interface ProvidedContext {
    /** The path of the program, or null. */
    redis: string | null;
    moto: string | null;
  }
}

const NO_REDIS = 'The BullMQ tests. Install Redis (Debian, Ubuntu: apt-get install redis-server).';
const NO_MOTO =
  "The SQS tests. Install moto (micromamba create -p DIR -c conda-forge 'moto=5.1' flask flask-cors), and put DIR/bin on PATH or set TEST_MOTO to DIR/bin/moto_server.";

/** Finds the brokers that tests start for themselves. In CI, a missing one is a failure. */
export default function findBrokers({ provide }: TestProject) {
  const onPath = (name: string) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name));
  const redis = onPath('redis-server').find(existsSync) ?? null;
  const moto = (process.env.TEST_MOTO ? [process.env.TEST_MOTO] : onPath('moto_server')).find(existsSync) ?? null;
  const skipped = [...(redis ? [] : [NO_REDIS]), ...(moto ? [] : [NO_MOTO])];
  if (process.env.CI && skipped.length > 0) throw new Error(`CI may skip nothing.\n${skipped.join('\n')}`);
  provide('redis', redis);
  provide('moto', moto);
  return () => {
    for (const what of skipped) console.warn(`SKIPPED: ${what}\n`);
  };
}
