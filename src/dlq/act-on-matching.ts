import type { z } from 'zod';
import { requirePlainReplay } from '../core/access/group-limits.ts';
import { BULK_TAKES, DEFAULT_RATE } from '../core/dlq/bulk-actions.ts';
import type { Action } from '../core/dlq/decide-action.ts';
import { formatId } from '../core/id.ts';
import { LIMITS } from '../core/limits.ts';
import { readPatch } from '../core/patch/read-patch.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { describeRerun, type Rerun, rerunOf } from '../core/steps/rerun.ts';
import { validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import { requireReplay } from '../replays/replays.ts';
import { Conflict } from '../store/driver.ts';
import { type AuditRecord, auditStatement, writeAudit } from '../store/queries/access/audit.ts';
import { queuesOfFilter, type ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import {
  type BulkItem,
  NEXT_BULK_ID,
  overlappingAction,
  readMoved,
  recordBulkStatements,
  UNAPPLIED_CHUNKS,
} from '../store/queries/dlq/bulk-actions.ts';
import type { Selection } from '../store/queries/dlq/entry-filter.ts';
import { createReplayStatement, type StoredReplay } from '../store/queries/replays/replays.ts';
import { hasAnySteps } from '../store/queries/steps/step-counts.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import { type DryRun, matchingSchema, replayMatchingSchema, type Verb } from './action-schemas.ts';
import { BulkMatcher, readMatching } from './bulk-matcher.ts';
import { PREVIEW_ENTRIES, previewPatch } from './preview-patch.ts';
import { planBulkSteps } from './rerun-steps.ts';
import { type Scope, select } from './select.ts';

type Asked = z.output<typeof replayMatchingSchema>;
type Request = Asked & { readonly patchText: string | null; readonly rerun: Rerun | undefined };
type Audited = Pick<AuditRecord, 'actor' | 'action' | 'filter' | 'message' | 'queues'>;

interface Match {
  /** The id that the action must be recorded under. */
  readonly actionId: number;
  readonly matched: number;
  /** The matching entries that this request acts on: the oldest ones, up to the limit for one request. */
  readonly items: readonly BulkItem[];
}

/** The number of entries that one transaction changes. It is small enough not to delay deliveries noticeably. */
const CHUNK = 2000;
/** The chunk size under a query budget. It is smaller because a Cloudflare invocation has very little CPU time. */
const BUDGETED_CHUNK = 500;

const VERBS: Record<Verb, Scope & { readonly done: string }> = {
  replay: { takes: BULK_TAKES.replay, byDefault: ['pending'], done: 'queued' },
  discard: { takes: BULK_TAKES.discard, takesQueued: true, byDefault: ['pending'], done: 'discarded' },
  restore: { takes: BULK_TAKES.restore, byDefault: ['discarded'], done: 'restored' },
  undo: { takes: BULK_TAKES.undo, byDefault: ['discarded'], done: 'undone' },
  remove: { takes: BULK_TAKES.remove, takesQueued: true, byDefault: null, done: 'removed' },
};

/** Counts, or acts on, every entry that a filter matches. Dry runs and refused requests are audited too. */
export async function actOnMatching(
  engine: Engine,
  actor: string,
  verb: Verb,
  given: unknown,
  scope?: ResolvedScope,
): Promise<object> {
  const { store } = engine.runtime;
  let audited: Audited = { actor, action: `${verb}_matching`, queues: scope?.names };
  try {
    const asked: Asked = validate(verb === 'replay' ? replayMatchingSchema : matchingSchema, given, 'request');
    audited = { ...audited, filter: asked.filter, queues: queuesOfFilter(asked.filter, scope) };
    requirePlainReplay(scope ?? {}, asked);
    const givenPatch = asked.patch === undefined ? null : readPatch(asked.patch).text;
    const givenRerun = rerunOf(asked);
    const joined = await joinedReplay(store, asked.replayId, givenPatch, givenRerun, scope);
    const request: Request = {
      ...asked,
      patchText: joined?.patchText ?? givenPatch,
      rerun: joined?.rerun ?? givenRerun,
    };
    // Viewers can read the audit log, so the patch itself is kept only with its replay.
    const notes = [request.patchText !== null && 'With a patch', request.rerun && describeRerun(request.rerun)];
    audited = { ...audited, message: notes.filter(Boolean).join('. ') || undefined };
    const selection = { ...selectionFor(verb, request), notOfReplay: joined?.id, scope };
    if (request.dryRun) return await dryRun(engine, verb, request, selection, audited);
    return await act(engine, verb, request, selection, audited);
  } catch (error) {
    if (
      error instanceof RepriseError &&
      ['invalid_input', 'forbidden', 'not_found', 'count_mismatch', 'wrong_status'].includes(error.code)
    ) {
      await writeAudit(store, {
        ...audited,
        outcome: 'refused',
        count: Number(error.details.matched ?? 0),
        message: error.message,
      });
    }
    throw error;
  }
}

function selectionFor(verb: Verb, { filter, asOf, dryRun, confirmCount }: Request): Selection {
  if (!dryRun && confirmCount === undefined) {
    throw new RepriseError(
      'invalid_input',
      'Ask for a dry run to see how many entries match, then confirm that count.',
    );
  }
  // A replayed entry that fails again has a later last failure, so repeating a request does not send it twice.
  const field = verb === 'replay' ? 'last_failed_at' : 'first_failed_at';
  const selection = select(filter, VERBS[verb]);
  // An entry that changed status after the dry run could take the place of one that the operator counted, so such
  // entries are left out. The exception is a discard that includes retrying entries: those change all the time, and a
  // discard can be undone.
  const keepsMoving = verb === 'discard' && selection.statuses.includes('retrying');
  return {
    ...selection,
    asOf: asOf && { field, time: asOf.getTime() },
    unchangedSince: keepsMoving ? undefined : asOf?.getTime(),
  };
}

async function dryRun(
  { runtime }: Engine,
  verb: Verb,
  { patchText, rerun }: Request,
  selection: Selection,
  audited: Audited,
): Promise<DryRun> {
  const { store } = runtime;
  const asOf = new Date(selection.asOf?.time ?? store.now());
  // Wait for writes that began before `asOf`. If their entries were not counted now, the confirming request would find
  // more entries than the dry run did.
  await store.awaitEarlierWrites();
  const plansSteps = verb === 'replay' && (rerun !== undefined || (await hasAnySteps(store)));
  const previewed = patchText === null ? 0 : PREVIEW_ENTRIES;
  const { total: matched, items } = await readMatching(store, selection, plansSteps ? LIMITS.matching : previewed);
  const ids = items.map(({ id }) => id);
  const preview = patchText !== null && { preview: await previewPatch(runtime, patchText, ids.slice(0, previewed)) };
  const steps = plansSteps ? await planBulkSteps(store, items, rerun) : [];
  await writeAudit(store, { ...audited, outcome: 'dry_run', count: matched });
  return {
    matched,
    dryRun: true,
    maxPerRequest: LIMITS.matching,
    asOf,
    ...preview,
    ...(steps.length > 0 && { steps }),
  };
}

async function act(
  engine: Engine,
  verb: Verb,
  request: Request,
  selection: Selection,
  audited: Audited,
): Promise<object> {
  const { store } = engine.runtime;
  await engine.recoverLeases();
  const matcher = new BulkMatcher(store);
  const statuses = selection.queued ? [...selection.statuses, 'queued' as const] : selection.statuses;
  const { actionId, auditId, matched, replayId } = await retryOnConflict(async () => {
    const { actionId, matched, items } = await confirmedMatch(engine, matcher, selection, request.confirmCount ?? 0);

    const statements: Statement[] = [];
    let replayId = selection.notOfReplay ?? null;
    if (verb === 'replay' && replayId === null && matched > 0) {
      const { rate = DEFAULT_RATE, canary = 0, filter, patchText, rerun } = request;
      // This refuses a mistyped step, which would otherwise resume every entry.
      if (rerun?.fromStep !== undefined) await planBulkSteps(store, items, rerun);
      replayId = await store.otherIds.take();
      statements.push(
        createReplayStatement(store, replayId, { actor: audited.actor, rate, canary, filter, patchText, rerun }),
      );
    }
    const action: Action = verb === 'replay' ? { kind: 'replayInBulk', replayId: replayId ?? 0 } : { kind: verb };
    const targets = replayId === null ? [] : [formatId('replay', replayId)];
    const auditId = await store.otherIds.take();
    await store.write([
      ...recordBulkStatements(
        store,
        actionId,
        { action, actor: audited.actor, auditId, statuses },
        items,
        engine.queryBudget ? BUDGETED_CHUNK : CHUNK,
      ),
      ...statements,
      await auditStatement(store, { ...audited, id: auditId, outcome: 'done', count: items.length, targets }),
    ]);
    return { actionId, auditId, matched, replayId: targets[0] ?? null };
  });
  await engine.applyBulkAction(actionId);
  engine.lookAgain();
  const moved = await readMoved(store, actionId);
  const applying = await countApplying(engine, actionId, matched - moved);
  // Entries that are left to later runs count as taken, so that the caller does not ask for them again.
  const taken = moved + (applying ?? 0);
  return {
    matched,
    [VERBS[verb].done]: taken,
    remaining: matched - taken,
    ...(verb === 'replay' && { replayId }),
    ...(verb === 'discard' && { auditId: formatId('audit', auditId) }),
    ...(applying !== undefined && { applying }),
  };
}

/** How many of the entries that have not moved are left to later runs. Undefined where there is no query budget. */
async function countApplying({ queryBudget }: Engine, actionId: number, unmoved: number): Promise<number | undefined> {
  if (!queryBudget) return undefined;
  return unmoved > 0 ? Math.min(unmoved, await queryBudget.countUnapplied(actionId)) : 0;
}

async function joinedReplay(
  store: Store,
  replayId: string | undefined,
  patchText: string | null,
  rerun: Rerun | undefined,
  scope: ResolvedScope | undefined,
): Promise<StoredReplay | undefined> {
  if (replayId === undefined) return undefined;
  const replay = await requireReplay(store, replayId, scope);
  if (replay.control === 'cancelled')
    throw new RepriseError('wrong_status', `${replayId} has been cancelled.`, { details: { status: replay.control } });
  if (patchText !== null && patchText !== replay.patchText)
    throw new RepriseError('invalid_input', `${replayId} was not started with this patch. Start a new replay for it.`);
  if (rerun && JSON.stringify(rerun) !== JSON.stringify(replay.rerun))
    throw new RepriseError('invalid_input', `${replayId} runs other steps again. Start a new replay for these.`);
  return replay;
}

/**
 * Returns the entries that match now. Throws `count_mismatch` unless their number equals the confirmed count. With
 * `asOf`, a smaller number is accepted too.
 */
async function confirmedMatch(
  engine: Engine,
  matcher: BulkMatcher,
  selection: Selection,
  confirmCount: number,
): Promise<Match> {
  const { asOf } = selection;
  const match = await readMatch(engine, matcher, selection);
  const { matched } = match;
  if (matched === confirmCount || (asOf && matched < confirmCount)) return match;
  if (asOf && selection.unchangedSince === undefined) {
    // During an outage, a failure from before `asOf` can be written after the dry run. Try again without the entries
    // that have changed since `asOf`.
    const unchanged = await readMatch(engine, matcher, { ...selection, unchangedSince: asOf.time });
    if (unchanged.matched <= confirmCount) return unchanged;
  }
  const message = `The filter now matches ${matched} entries, not ${confirmCount}. Nothing was changed. Check, and confirm again.`;
  throw new RepriseError('count_mismatch', message, { details: { matched } });
}

async function readMatch(engine: Engine, matcher: BulkMatcher, selection: Selection): Promise<Match> {
  const { store } = engine.runtime;
  const [[state], unapplied] = await store.scan([NEXT_BULK_ID, UNAPPLIED_CHUNKS]);
  const { total, items } = await matcher.read(selection);
  // Two operators who confirm the same count must not both get to act on it. Actions on other entries do not wait.
  const earlier = overlappingAction(unapplied, items);
  if (earlier !== undefined && !(await engine.applyBulkAction(earlier))) {
    throw new RepriseError(
      'unavailable',
      'An earlier bulk action is still being applied, so this one was not begun. Try again: each request applies more of it.',
    );
  }
  if (!state || earlier !== undefined) throw new Conflict();
  return { actionId: state.nextId, matched: total, items };
}
