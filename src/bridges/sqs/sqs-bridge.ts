import type * as Sdk from '@aws-sdk/client-sqs';
import type { Bridge } from '../../core/bridges/bridge.ts';
import type { SqsOptions } from '../../core/bridges/sqs-options.ts';
import { loadClient } from '../load-client.ts';
import { isFifo, queueNameOf } from './queue-url.ts';
import { SqsApi } from './sqs-api.ts';
import { SqsConnection } from './sqs-connection.ts';

/** The bridge for an Amazon SQS dead-letter queue. */
export function sqsBridge(options: SqsOptions<number>): Bridge {
  const { deadLetters, credentials } = options;
  let sdk: typeof Sdk;
  const undeleted = new Set<readonly Sdk.Message[]>();
  return {
    kind: 'sqs',
    source: queueNameOf(deadLetters),
    secrets: [credentials?.secretAccessKey, credentials?.sessionToken].filter((secret) => secret !== undefined),
    // Two sends at once could change the order of a group's messages.
    concurrency: isFifo(deadLetters) ? 1 : 2,
    open() {
      sdk = loadClient('sqs', '@aws-sdk/client-sqs');
    },
    async connect() {
      const connection = new SqsConnection(new SqsApi(sdk, options), options, undeleted);
      try {
        await connection.open();
        return connection;
      } catch (error) {
        await connection.close();
        throw error;
      }
    },
  };
}
