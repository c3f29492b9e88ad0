import { createHash } from 'node:crypto';
import type { AddSettings } from '../../core/jobs/add-options.ts';
import { checkSize, type RawJson } from '../../core/jobs/payload.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import { type HeldKey, keyHolderRows } from '../../store/queries/jobs/keys.ts';
import type { Engine } from '../engine.ts';
import { AddedMessages, checkBody } from './added-messages.ts';
import { type AddResult, encodeAll, type Prepared, placeAll, toAdditions, toResults } from './additions.ts';

/** One piece of work that failed elsewhere. */
export interface FailureReport {
  /** What an error calls it, such as "failure on line 3". */
  readonly label: string;
  readonly value: RawJson | Uint8Array;
  readonly error: unknown;
  readonly settings: AddSettings;
}

/** Adds jobs whose first attempts have failed, all or none. Either all of them have the idempotency key, or none has. */
export async function addFailures(
  { runtime, producer }: Engine,
  queue: string,
  reports: readonly FailureReport[],
): Promise<AddResult[]> {
  const { queues, store } = runtime;
  const definition = await queues.definitionOf(queue);
  const paths = queues.placementPathsOf(queue, definition);
  let additions = reports.flatMap(({ label, value, error, settings }) => {
    const messages = AddedMessages.of([value], settings);
    const payloads = encodeAll([value], messages);
    const body = messages?.bodyAt(0);
    if (body) checkBody(body, definition, queues.settingsOf(queue), `body of the ${label}`);
    else checkSize(payloads[0] as string, definition.maxPayloadBytes, `payload of the ${label}`);
    const placements = placeAll([value], messages?.payloadsOf(payloads) ?? payloads, settings, paths);
    const keys = settings.key === undefined ? undefined : [settings.key];
    const failed = { error, at: settings.failedAt?.getTime(), definition };
    return toAdditions(queue, definition, payloads, placements, settings, keys, messages, failed);
  });
  if (reports[0]?.settings.idempotencyKey !== undefined) {
    additions = withOwnKeys(additions);
    // This is checked first, because a longer request would otherwise add its last lines before it is refused.
    const [holder] = await store.rows(keyHolderRows(store, additions.slice(0, 1)));
    if (holder?.held && holder.digest !== additions[0]?.key?.digest)
      throw new RepriseError(
        'key_reused',
        'This idempotency key was already used with other content. Nothing was added.',
      );
  }
  return toResults(additions, await producer.addPrepared(additions));
}

/** Numbers the idempotency key that the additions share, and gives each the digest of them all. */
function withOwnKeys(additions: readonly Prepared[]): Prepared[] {
  const hash = createHash('sha256');
  for (const { key } of additions) hash.update(String(key?.digest));
  const digest = hash.digest('base64');
  return additions.map((addition, index) => {
    const key = addition.key as HeldKey;
    return { ...addition, key: { ...key, name: index === 0 ? key.name : `line:${index}:${key.name}`, digest } };
  });
}
