import { expect } from 'vitest';
import { PermanentError, type Reprise } from '../../src/index.ts';
import { numbers, waitForCounts } from '../support/live-reprise.ts';

/** Takes 40 jobs through success, a retry, the DLQ and a replay. `producer` may be another instance than `worker`. */
export async function expectWholeLife(worker: Reprise, producer = worker) {
  const errors: unknown[] = [];
  worker.on('error', (error) => errors.push(error));
  worker.queue<number>('life', { retry: { delays: ['1ms'] } }).work(({ payload, attempt }) => {
    if (attempt === 1 && payload < 10) throw new PermanentError('Refusé 😀');
    if (attempt === 1 && payload < 20) throw new Error('Busy');
  });
  await Promise.all(numbers(40).map((number) => producer.queue('life').add(number, { key: `key-${number}` })));
  await waitForCounts(producer, { pending: 10, resolved: 10, succeeded: 20 }, 'life');
  expect((await producer.dlq.search()).events[0]).toMatchObject({ error: 'Refusé 😀' });
  await producer.dlq.replayMatching({ confirmCount: 10, rate: 1000 });
  await waitForCounts(producer, { pending: 0, resolved: 20 }, 'life');
  expect(errors).toEqual([]);
}
