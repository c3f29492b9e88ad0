import { createHash } from 'node:crypto';
import { formatId } from '../../core/id.ts';
import type { AddSettings } from '../../core/jobs/add-options.ts';
import type { JobExtras } from '../../core/jobs/job-extras.ts';
import { PRIORITY } from '../../core/jobs/job-state.ts';
import { encodePayload, RawJson } from '../../core/jobs/payload.ts';
import { NO_PLACEMENT, type Placement, type PlacementPaths, placementOf } from '../../core/jobs/placement.ts';
import { readReportedError } from '../../core/jobs/reported-error.ts';
import { LIMITS } from '../../core/limits.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import type { Added, Addition } from '../../store/queries/jobs/addition.ts';
import { type HeldKey, nameOfKey } from '../../store/queries/jobs/keys.ts';
import type { AddedMessages } from './added-messages.ts';
import { currentTraceparent } from './tracing.ts';

// Converts the arguments of an add call into the store's `Addition` records, and the store's answers into results.

/** What adding a job gives back. */
export interface AddResult {
  readonly id: string;
  /** Whether a job with this key was there already. If so, `id` is that job's, and it was kept or replaced. */
  readonly duplicate: boolean;
}

/**
 * For a job that is added as already failed: its error, and the queue definition that decides whether it is retried.
 */
export interface Failed {
  readonly error: unknown;
  /** When it failed. Default: now. */
  readonly at?: number | undefined;
  readonly definition: QueueDefinition;
}

/** An addition whose payloads have been checked. With `failed`, it has one payload. */
export interface Prepared extends Omit<Addition, 'fail'> {
  readonly failed?: Failed;
}

const IDEMPOTENCY_MS = 86_400_000;

export function encodeAll(values: readonly unknown[], messages?: AddedMessages): string[] {
  if (values.length > LIMITS.jobsPerAdd) {
    throw new RepriseError(
      'too_large',
      `One call adds at most ${LIMITS.jobsPerAdd} jobs, and this has ${values.length}.`,
    );
  }
  return values.map(
    (value, index) =>
      messages?.bodyAt(index)?.payload ?? encodePayload(value, LIMITS.largestPayloadBytes, labelOf(values, index)),
  );
}

export function labelOf(values: readonly unknown[], index: number): string {
  const value = values[index];
  if (value instanceof RawJson && value.label) return value.label;
  return values.length === 1 ? 'payload' : `payload at index ${index}`;
}

/** The placement of each payload, or undefined if none of them can have a group or an order key. */
export function placeAll(
  values: readonly unknown[],
  payloads: readonly string[],
  settings: AddSettings,
  paths: PlacementPaths | null,
): Placement[] | undefined {
  if (!paths && !givesPlacement(settings)) return undefined;
  const { group, groups, orderKey, orderKeys } = settings;
  return payloads.map((payload, index) => {
    const given = { group: groups?.[index] ?? group, orderKey: orderKeys?.[index] ?? orderKey };
    return placementOf(payload, given, paths ?? NO_PLACEMENT, labelOf(values, index));
  });
}

function givesPlacement({ group, groups, orderKey, orderKeys }: AddSettings): boolean {
  return (group ?? groups ?? orderKey ?? orderKeys) !== undefined;
}

export function toAdditions(
  queue: string,
  { groups }: QueueDefinition,
  payloads: readonly string[],
  placements: readonly Placement[] | undefined,
  settings: AddSettings,
  keys: readonly (string | undefined)[] | undefined,
  messages?: AddedMessages,
  failed?: Failed,
): Prepared[] {
  const { traceparent = currentTraceparent() } = settings;
  const priority = PRIORITY[settings.priority ?? 'normal'];
  const extras = traceparent === undefined ? null : JSON.stringify({ traceparent } satisfies JobExtras);
  const replaces = settings.onDuplicate === 'replace' ? { setsPriority: settings.priority !== undefined } : undefined;
  const allExtras = messages && payloads.map((_, index) => messages.extrasAt(index, traceparent));
  const addition = (
    some: readonly string[],
    key: HeldKey | null,
    theirPlacements = placements,
    theirExtras = allExtras,
  ): Prepared => ({
    queue,
    payloads: some,
    placements: theirPlacements,
    hasGroups: groups !== null,
    priority,
    delayMs: settings.delay ?? 0,
    runAt: settings.runAt?.getTime(),
    key,
    replaces,
    extras: theirExtras?.[0] ?? extras,
    extrasOfEach: theirExtras,
    failed,
  });
  if (keys) {
    return payloads.map((payload, index) => {
      const key = keys[index];
      return addition(
        [payload],
        key === undefined ? null : { name: nameOfKey(key), holdMs: settings.keyFor ?? 0, digest: null },
        placements?.slice(index, index + 1),
        allExtras?.slice(index, index + 1),
      );
    });
  }
  if (settings.idempotencyKey === undefined || payloads.length === 0) return [addition(payloads, null)];
  const hash = createHash('sha256').update(failed ? describeFailure(failed.error) : 'jobs');
  for (const payload of payloads) hash.update('\0').update(payload);
  if (givesPlacement(settings))
    hash.update(JSON.stringify([settings.groups ?? settings.group, settings.orderKeys ?? settings.orderKey]));
  if (messages)
    hash.update(JSON.stringify([messages.metadata, payloads.map((_, index) => messages.bodyAt(index)?.encoding)]));
  const name = `request:${settings.idempotencyKey}`;
  return [addition(payloads, { name, holdMs: settings.keyFor ?? IDEMPOTENCY_MS, digest: hash.digest('base64') })];
}

export function toResults(additions: readonly Addition[], added: readonly Added[]): AddResult[] {
  const results: AddResult[] = [];
  for (let index = 0; index < additions.length; index++) {
    const { payloads, key } = additions[index] as Addition;
    const { firstId, duplicate, digest } = added[index] as Added;
    if (key && digest !== key.digest) {
      throw new RepriseError(
        'key_reused',
        'This idempotency key was already used with other content. Nothing was added.',
      );
    }
    for (let offset = 0; offset < payloads.length; offset++)
      results.push({ id: formatId('job', firstId + offset), duplicate });
  }
  return results;
}

/**
 * Describes a failure for the idempotency digest. The stack is left out, because it may differ when the same failure is
 * reported again.
 */
function describeFailure(error: unknown): string {
  const { thrown, step, permanent } = readReportedError(error);
  return JSON.stringify([thrown.message, thrown.detail, step, permanent]);
}
