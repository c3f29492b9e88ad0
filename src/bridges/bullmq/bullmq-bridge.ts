import type { Bridge } from '../../core/bridges/bridge.ts';
import type { BullmqOptions } from '../../core/bridges/bullmq-options.ts';
import { loadClient } from '../load-client.ts';
import { passwordsOf } from '../passwords-of.ts';
import { type BullmqClients, BullmqConnection } from './bullmq-connection.ts';

const PACKAGES = 'bullmq ioredis';

/** The bridge for the failed jobs of a BullMQ queue. */
export function bullmqBridge(options: BullmqOptions): Bridge {
  const { host, pathname } = new URL(options.url);
  const name = options.prefix === undefined ? options.queue : `${options.prefix}:${options.queue}`;
  const source = `${name} at ${host}${pathname === '/' ? '' : pathname}`;
  let clients: BullmqClients;
  return {
    kind: 'bullmq',
    source,
    secrets: passwordsOf(options.url),
    batchSize: 250,
    open() {
      clients = [loadClient('bullmq', 'bullmq', PACKAGES), loadClient('bullmq', 'ioredis', PACKAGES)];
    },
    connect: ({ cursor }) => BullmqConnection.open(clients, options, source, cursor),
  };
}
