import type { Bridge } from '../core/bridges/bridge.ts';
import type { QueueSettings } from '../core/queues/queue-options.ts';
import type { Platform } from '../destinations/platform.ts';
import { bullmqBridge } from './bullmq/bullmq-bridge.ts';
import { rabbitMqBridge } from './rabbitmq/rabbitmq.ts';
import { sqsBridge } from './sqs/sqs-bridge.ts';

/** The bridge that a queue's options name, if any. It opens nothing until it connects. */
export function bridgeOf(settings: QueueSettings, platform: Platform): Bridge | undefined {
  if (settings.rabbitmq) return rabbitMqBridge(settings.rabbitmq, platform);
  if (settings.sqs) return sqsBridge(settings.sqs);
  if (settings.bullmq) return bullmqBridge(settings.bullmq);
  return settings.bridge;
}
