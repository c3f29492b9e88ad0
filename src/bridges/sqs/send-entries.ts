import type { Sent } from '../../core/bridges/bridge.ts';
import { HoldQueue } from '../../core/jobs/handler-signals.ts';
import { isFifo, queueNameOf } from './queue-url.ts';
import { isRefusal, MESSAGES_IN_A_REQUEST, type SqsApi } from './sqs-api.ts';
import { type SqsEntry, sizeOf } from './sqs-messages.ts';

const BYTES_IN_A_REQUEST = 2 ** 20;

/** Sends messages to one queue, and gives a result for each. A FIFO queue gets them in their order. */
export async function sendEntries(
  api: SqsApi,
  target: string,
  entries: readonly SqsEntry[],
): Promise<(Sent | Error)[]> {
  const batches = batchesOf(entries);
  if (!isFifo(target)) return (await Promise.all(batches.map((batch) => sendBatch(api, target, batch)))).flat();
  const results: (Sent | Error)[] = [];
  for (const batch of batches) {
    const last = results.at(-1);
    results.push(...(last instanceof HoldQueue ? batch.map(() => last) : await sendBatch(api, target, batch)));
  }
  return results;
}

function batchesOf(entries: readonly SqsEntry[]): SqsEntry[][] {
  const batches: SqsEntry[][] = [];
  let bytes = 0;
  for (const entry of entries) {
    const size = sizeOf(entry);
    const last = batches.at(-1);
    bytes += size;
    if (last && last.length < MESSAGES_IN_A_REQUEST && bytes <= BYTES_IN_A_REQUEST) last.push(entry);
    else {
      batches.push([entry]);
      bytes = size;
    }
  }
  return batches;
}

async function sendBatch(api: SqsApi, target: string, batch: readonly SqsEntry[]): Promise<(Sent | Error)[]> {
  const refused = `SQS refused the message for ${queueNameOf(target)}`;
  try {
    const entries = batch.map((entry, index) => ({ ...entry, Id: String(index) }));
    const { Successful, Failed } = await api.send(target, entries);
    return entries.map(({ Id }) => {
      const id = Successful?.find((result) => result.Id === Id)?.MessageId;
      if (id !== undefined) return { target, id };
      const { Code, Message } = Failed?.find((result) => result.Id === Id) ?? {};
      return Object.assign(new Error(`${refused}: ${Message ?? Code}`), { code: Code });
    });
  } catch (cause) {
    const error = isRefusal(cause)
      ? Object.assign(new Error(refused, { cause }), { code: (cause as Error).name })
      : new HoldQueue('SQS did not confirm the messages', { cause });
    return batch.map(() => error);
  }
}
