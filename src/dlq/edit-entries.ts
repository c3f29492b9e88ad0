import { z } from 'zod';
import { includesJob, type Scope } from '../core/access/scope.ts';
import { checkEditedEntry, type EditedEntry, type EditResult, requireNewId } from '../core/dlq/edited-entry.ts';
import { parseId } from '../core/id.ts';
import { originOf, readExtras } from '../core/jobs/job-extras.ts';
import { type JobState, type Move, NO_LEASE, nextState } from '../core/jobs/job-state.ts';
import { nextStatus } from '../core/jobs/transitions.ts';
import { LIMITS } from '../core/limits.ts';
import { payloadTextOf } from '../core/messages/body.ts';
import { storedBodyOf } from '../core/messages/message.ts';
import { viewOfBody } from '../core/messages/message-view.ts';
import { carryChanges } from '../core/patch/carry-changes.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { validate } from '../core/validate.ts';
import { checkEdit, rejectionFor } from '../engine/dlq/check-edit.ts';
import type { Runtime } from '../engine/runtime.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { auditJobsStatement } from '../store/queries/access/audit-targets.ts';
import { type EditablePayload, readEditablePayloads } from '../store/queries/dlq/editable-payloads.ts';
import { type Edit, editStatements, readRevisions } from '../store/queries/dlq/revisions.ts';
import { moveStatements } from '../store/queries/jobs/apply-moves.ts';
import { readEntryStates } from '../store/queries/jobs/job-states.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { ImportOptions } from './import.ts';

const listSchema = z.array(z.unknown()).max(LIMITS.importEntries);

/** Validates the entries that are passed to `dlq.edit`. */
export function checkEditedEntries(given: unknown): EditedEntry[] {
  return validate(listSchema, given, 'entries').map((entry, index) =>
    checkEditedEntry(entry, `entry at index ${index}`),
  );
}

/** Stores the changed payloads as revisions, and sends nothing. An entry that is rejected does not stop the others. */
export async function editEntries(
  runtime: Runtime,
  actor: string,
  entries: readonly EditedEntry[],
  { dryRun }: ImportOptions,
  scope: Scope = {},
): Promise<EditResult> {
  const seen = new Set<string>();
  for (const entry of entries) requireNewId(seen, entry, 'entries');
  const result: EditResult = { edited: 0, unchanged: 0, rejected: [] };
  for (let start = 0; start < entries.length; ) {
    const part = await retryOnConflict(() => editPart(runtime, actor, entries.slice(start), dryRun, scope));
    result.edited += part.edited;
    result.unchanged += part.unchanged;
    result.rejected.push(...part.rejected);
    start += part.edited + part.unchanged + part.rejected.length;
  }
  return result;
}

/** Edits as many of the first entries as fit in one transaction. */
async function editPart(
  runtime: Runtime,
  actor: string,
  given: readonly EditedEntry[],
  dryRun: boolean | undefined,
  scope: Scope,
): Promise<EditResult> {
  const { store } = runtime;
  const ids = given.map(({ id }) => parseId('job', id) ?? 0);
  // The states are read first, so that the moves conflict with any edit that is made after the payloads were read.
  const states = await readEntryStates(store, ids);
  const { entries, covered } = await readEditablePayloads(store, ids);
  const stored = new Map(entries.map((entry) => [entry.id, entry]));
  const part = given.slice(0, covered).map((edited, index) => ({ edited, entry: stored.get(ids[index] as number) }));
  const outdated = part.flatMap(({ edited: { revision }, entry }) =>
    entry && revision !== undefined && revision !== revisionOf(entry) ? [{ id: entry.id, revision }] : [],
  );
  const earlier = await readRevisions(store, outdated);

  const edits: Edit[] = [];
  const moves: Move[] = [];
  const rejected: EditResult['rejected'] = [];
  for (const { edited, entry } of part) {
    try {
      const job = entry && states.get(entry.id);
      if (!entry || !job || !includesJob(scope, job)) throw new RepriseError('not_found', 'There is no such entry.');
      const payload = newPayloadOf(runtime, edited, entry, earlier.get(entry.id));
      if (payload === null) continue;
      requireEditable(job);
      edits.push(await checkEdit(runtime, entry, payload, 'payload'));
      moves.push({ from: job, to: nextState(job, job.status), byOperator: true });
    } catch (error) {
      rejected.push({ id: edited.id, reason: rejectionFor(runtime, error) });
    }
  }
  if (edits.length > 0 && !dryRun) {
    const id = await store.otherIds.take();
    await store.write([
      ...(await moveStatements(store, moves)),
      ...editStatements(store, edits, actor),
      await auditStatement(store, {
        id,
        actor,
        action: 'edit',
        outcome: 'done',
        count: edits.length,
        queues: moves.map(({ from }) => from.queue),
      }),
      auditJobsStatement(
        id,
        edits.map(({ entry }) => entry.id),
      ),
    ]);
  }
  return { edited: edits.length, unchanged: covered - edits.length - rejected.length, rejected };
}

/** The payload to store, or null if there is no change. `earlier` is the exported payload, if it has been replaced. */
function newPayloadOf(
  { installationId }: Runtime,
  edited: EditedEntry,
  entry: EditablePayload,
  earlier: string | undefined,
): string | null {
  if (edited.origin !== undefined && edited.origin !== originOf(installationId, entry))
    throw new RepriseError('not_found', 'It was exported from another installation, where this id names another job.');
  const isOriginal = (earlier === undefined ? revisionOf(entry) : edited.revision) === 0;
  const encoding = isOriginal ? readExtras(entry.extras).encoding : undefined;
  const { payloadText: exported, bodyBase64 } = viewOfBody({ payload: earlier ?? entry.payload, encoding });
  if (edited.bodyBase64 !== undefined && edited.bodyBase64 !== bodyBase64)
    throw new RepriseError(
      'invalid_input',
      'Its body_base64 cannot be changed. To replace the body, put JSON in payload.',
    );
  const payload = changedPayloadOf(edited, exported);
  if (payload === exported || payload === payloadTextOf(storedBodyOf(entry))) return null;
  if ((edited.revision ?? revisionOf(entry)) === revisionOf(entry)) return payload;
  throw new RepriseError('version_mismatch', 'Its payload has been edited since the export. Export it again.');
}

/** An export may have a payload twice, as a value and as exact text. Either of the two may have been changed. */
function changedPayloadOf({ payload, payloadText }: EditedEntry, exported: string): string {
  const fromValue = payload === undefined ? exported : carryChanges(exported, payload);
  if (payloadText === undefined || payloadText === exported) return fromValue;
  if (fromValue === exported || carryChanges(payloadText, payload as string) === payloadText) return payloadText;
  throw new RepriseError('invalid_input', 'Its payload and payload_text were changed in different ways. Delete one.');
}

function requireEditable(job: JobState): void {
  if (job.token !== NO_LEASE) throw new RepriseError('lease_held', 'It has an attempt in flight.');
  if (!nextStatus('replay', job.status))
    throw new RepriseError('wrong_status', `It is ${job.status}, and only pending or discarded entries can be edited.`);
}

function revisionOf({ extras }: EditablePayload): number {
  return readExtras(extras).revision ?? 0;
}
