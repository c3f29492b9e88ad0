import type { SecureContext } from 'node:tls';
import type * as Amqp from 'amqplib';
import type { Bridge } from '../../core/bridges/bridge.ts';
import type { RabbitMqOptions } from '../../core/bridges/rabbitmq-options.ts';
import type { Platform } from '../../destinations/platform.ts';
import { loadClient } from '../load-client.ts';
import { passwordsOf } from '../passwords-of.ts';
import { connect } from './connect.ts';
import { RABBITMQ } from './messages.ts';

export function rabbitMqBridge(options: RabbitMqOptions<number>, { secureContextOf }: Platform): Bridge {
  const { host, pathname } = new URL(options.url);
  const { tls, deadLetters } = options;
  let amqp: typeof Amqp;
  let secureContext: SecureContext | undefined;
  return {
    kind: RABBITMQ,
    source: `${deadLetters} at ${host}${pathname === '/' ? '' : pathname}`,
    secrets: [...passwordsOf(options.url), tls?.passphrase ?? ''],
    batchSize: 250,
    concurrency: 8,
    open() {
      amqp = loadClient(RABBITMQ, 'amqplib');
      secureContext = tls && secureContextOf?.(tls, host);
    },
    connect: () => connect(amqp, options, secureContext),
  };
}
