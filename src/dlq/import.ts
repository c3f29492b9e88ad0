import type { z } from 'zod';
import { maskCardsInNotes } from '../core/access/card-numbers.ts';
import { MASK } from '../core/access/redactor.ts';
import { withEarlierValues } from '../core/dlq/earlier-keys.ts';
import {
  type CheckedEntry,
  type ImportedEntry,
  type ImportResult,
  importedEntrySchema,
} from '../core/dlq/exported-entry.ts';
import { BATCH_VENDORS } from '../core/dlq/reply-reason.ts';
import { formatId } from '../core/id.ts';
import type { JobExtras } from '../core/jobs/job-extras.ts';
import { type AttemptRecord, type Move, newJobState, nextState, PRIORITY } from '../core/jobs/job-state.ts';
import { encodePayload, RawJson } from '../core/jobs/payload.ts';
import { DEFAULT_SEARCH_KEYS, type PayloadFacts, readPayloadFacts } from '../core/jobs/payload-facts.ts';
import { LIMITS } from '../core/limits.ts';
import { storedBodyOfWritten, storedMetadataOf } from '../core/messages/written-message.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { isDone } from '../core/steps/step-status.ts';
import { cleanText } from '../core/text/clean-text.ts';
import { validate } from '../core/validate.ts';
import type { Runtime } from '../engine/runtime.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { arrivalStatements, readKnownOrigins } from '../store/queries/dlq/import-entries.ts';
import { AUTHORITY, readQueues } from '../store/queries/queues/queues.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { importOptionsSchema } from './action-schemas.ts';

export type ImportInput = z.input<typeof importedEntrySchema>;
export type ImportOptions = z.input<typeof importOptionsSchema>;

const entriesSchema = importedEntrySchema.array().max(LIMITS.importEntries);

/** Validates the entries that are passed to `dlq.import`. The error names the entry that is invalid. */
export function checkEntries(given: readonly ImportInput[]): CheckedEntry[] {
  return validate(entriesSchema, given, 'entries').map((entry, index) => checkEntry(entry, `entry at index ${index}`));
}

/** Makes the checks of an entry that its schema cannot make. */
export function checkEntry(entry: ImportedEntry, subject: string): CheckedEntry {
  if (entry.orderKey && entry.orderPosition === undefined)
    throw new RepriseError('invalid_input', `The ${subject} has an order key, but no order position.`);
  checkPayloads(entry, subject);
  const bodies = [...entry.revisions, entry].map((written) => storedBodyOfWritten(written, subject));
  if (bodies.some(({ encoding }, revision) => revision > 0 && encoding))
    throw new RepriseError(
      'invalid_input',
      `The ${subject} has been edited, so only its first revision can have body_base64.`,
    );
  const extras: JobExtras = {
    origin: entry.origin,
    revision: entry.revisions.length,
    patch: entry.patchDigest,
    pipeline: entry.pipelineId ?? undefined,
    encoding: bodies[0]?.encoding,
    message: storedMetadataOf(entry, subject),
  };
  return { entry, payloads: bodies.map(({ payload }) => payload), extras: JSON.stringify(extras) };
}

/**
 * Throws unless each of the entry's payloads is JSON that can be stored. The queue's own size limit and schema are not
 * applied: these payloads were accepted once already, and every entry of an export must be importable.
 */
function checkPayloads({ payloadText, revisions, snoozeState, steps }: ImportedEntry, subject: string): void {
  if (steps) checkSteps(steps, subject);
  if (snoozeState !== undefined)
    encodePayload(new RawJson(snoozeState), LIMITS.resultBytes, `Snooze state of the ${subject}`);
  for (const text of [payloadText, ...revisions.map((earlier) => earlier.payloadText)]) {
    encodePayload(new RawJson(text), LIMITS.largestPayloadBytes, `payload of the ${subject}`);
  }
}

function checkSteps(steps: NonNullable<ImportedEntry['steps']>, subject: string): void {
  if (new Set(steps.map(({ id }) => id)).size < steps.length)
    throw new RepriseError('invalid_input', `In the ${subject}, two steps have the same id.`);
  for (const [index, step] of steps.entries()) {
    if (isDone(step) !== (step.doneAt !== null))
      throw new RepriseError(
        'invalid_input',
        `In the ${subject}, steps.${index} must have a time if and only if it is done.`,
      );
    if (step.result !== undefined)
      encodePayload(step.result, LIMITS.largestPayloadBytes, `result of steps.${index} of the ${subject}`);
  }
}

/** What decides whether an entry is new here. */
interface Candidate {
  readonly entry: Pick<ImportedEntry, 'origin' | 'queue'>;
}

/** The entries that are not here yet, and what importing them would do. */
async function findFresh<Item extends Candidate>(
  { store, installationId }: Runtime,
  items: readonly Item[],
): Promise<{ fresh: Item[]; result: ImportResult }> {
  const origins = items.map(({ entry }) => entry.origin);
  const known = await readKnownOrigins(store, installationId, origins);
  const fresh = items.filter(({ entry: { origin } }) => !known.has(origin) && known.add(origin));
  const named = [...new Set(fresh.map(({ entry }) => entry.queue))];
  const existing = new Set((await readQueues(store, named)).map(({ name }) => name));
  const newQueues = named.filter((queue) => !existing.has(queue));
  const counts = { imported: fresh.length, duplicates: items.length - fresh.length };
  return { fresh, result: newQueues.length > 0 ? { ...counts, newQueues } : counts };
}

/** Stores the entries that are not here yet, all or none. */
export async function importEntries(
  runtime: Runtime,
  actor: string,
  given: Iterable<CheckedEntry>,
  { dryRun }: ImportOptions,
): Promise<ImportResult> {
  const { store, queues } = runtime;
  await queues.publish();
  if (dryRun) {
    // The rest of each entry is let go at once, which saves most of the garbage collector's work.
    const candidates = Array.from(given, ({ entry: { origin, queue } }) => ({ entry: { origin, queue } }));
    return (await findFresh(runtime, candidates)).result;
  }
  const entries = [...given];
  return retryOnConflict(async () => {
    const { fresh, result } = await findFresh(runtime, entries);
    const { newQueues = [] } = result;
    for (const queue of newQueues) queues.declare(queue, {}, AUTHORITY.mentioned);
    await queues.publish();
    const firstId = await store.jobIds.take(fresh.length);
    const arrivals = fresh.map(({ entry, payloads, extras }, index) => ({
      id: firstId + index,
      entry,
      payloads,
      extras,
      move: importMove(runtime, firstId + index, entry),
    }));
    const targets = arrivals.length <= LIMITS.selectedIds ? arrivals.map(({ id }) => formatId('job', id)) : [];
    const audit = await auditStatement(store, {
      actor,
      action: 'import',
      outcome: 'done',
      count: fresh.length,
      targets,
      message: newQueues.length > 0 ? `Created queues: ${newQueues.join(', ')}` : undefined,
    });
    await store.write([...(await arrivalStatements(store, arrivals)), audit]);
    return result;
  });
}

function importMove({ failures, redactor }: Runtime, id: number, entry: ImportedEntry): Move {
  const { queue, status, errorCode } = entry;
  const earlier = entry.history.map((past, index) => {
    const { outcome, durationMs, error, steps, logs, response, result, resultTruncated, presumed } = past;
    const thrown = { message: error ?? '', detail: past.errorDetail, stack: past.stack };
    let failure = error === null ? null : failures.read(queue, past.errorCode ?? 'delivery_failed', thrown, past.step);
    // The history does not say whether a step started after the response, but the exported cause shows it.
    const wasPassedOver = steps.length > 0 && failure?.cause.id === entry.causeId;
    if (
      failure &&
      response &&
      !wasPassedOver &&
      failure.code !== 'timeout' &&
      !BATCH_VENDORS.includes(entry.vendor ?? '')
    ) {
      const { payloadText } = entry.revisions.find(({ attempts }) => index < attempts) ?? entry;
      const body = redactor.clean(response.body, LIMITS.responseLength);
      failure = failures.withReply(failure, { ...response, body }, payloadText);
    }
    const isBlank = steps.length + logs.length === 0 && response === null && result === null && !presumed;
    const resultChange = !isBlank && JSON.stringify(result ?? null).includes(MASK) ? 'masked' : undefined;
    const notes = isBlank
      ? null
      : JSON.stringify(maskCardsInNotes({ steps, logs, response, result, resultTruncated, resultChange, presumed }));
    const attempt: AttemptRecord = { outcome, startedAt: past.startedAt.getTime(), durationMs, failure, notes };
    return { actor: past.actor, attempt };
  });

  const from = newJobState(id, queue, PRIORITY.normal, null, {
    group: entry.group ?? null,
    orderKey: entry.orderKey ?? null,
  });
  // An import must not start any delivery, so entries that were retrying or replaying become `pending` and wait for an
  // operator.
  const to = nextState(from, status === 'retrying' || status === 'replaying' ? 'pending' : status);
  to.attempts = earlier.length;
  to.retriesUsed = entry.retriesUsed;
  to.reason = entry.reason;
  to.snoozeState = entry.snoozeState ?? null;
  to.firstFailedAt = Math.min(entry.firstFailedAt.getTime(), entry.lastFailedAt.getTime());
  const failure = earlier.findLast(({ attempt }) => attempt.failure)?.attempt.failure ?? null;
  const label = (text: string | null): string | null => text && cleanText(text, LIMITS.searchValueLength);
  const { keys, paths } = keysOf(entry);
  return {
    from,
    to,
    earlier,
    lastFailure: errorCode === null ? undefined : { at: entry.lastFailedAt.getTime(), code: errorCode, failure },
    maxRetries: entry.maxRetries,
    facts: {
      keys,
      paths,
      eventName: label(entry.eventName),
      eventType: label(entry.eventType),
      pipelineId: entry.pipelineId ?? undefined,
    },
  };
}

/** An export lists only the latest payload's search keys, so the earlier ones are read from the revisions. */
function keysOf({ searchKeys, payloadText, revisions }: ImportedEntry): Pick<PayloadFacts, 'keys' | 'paths'> {
  const keys = Object.fromEntries(searchKeys.map(({ path, value }) => [path, value]));
  const own = Object.keys(keys).filter((path) => !DEFAULT_SEARCH_KEYS.includes(path));
  const likely = own.length === 0 ? DEFAULT_SEARCH_KEYS : [...DEFAULT_SEARCH_KEYS, ...own];
  // The file's keys are kept as they are, so they may not be all that its payload has.
  const actual = readPayloadFacts(payloadText, likely).keys;
  const paths = likely.filter((path) => actual[path] === keys[path]);
  if (revisions.length === 0) return { keys, paths };
  const earlier = revisions.flatMap((revision) => Object.values(readPayloadFacts(revision.payloadText, likely).keys));
  return { keys: withEarlierValues(keys, earlier), paths };
}
