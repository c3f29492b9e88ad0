import { checkPeriod } from '../core/dlq/filter.ts';
import { checkEraseFilter, type EraseFilter, type Erasure, eraseSchema } from '../core/erasure/erase-request.ts';
import { ErasedValues, withoutPersonalValues } from '../core/erasure/erased-values.ts';
import { formatId } from '../core/id.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { counted } from '../core/text/counted.ts';
import { validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import { type AuditRecord, noteOnAuditStatement, writeAudit } from '../store/queries/access/audit.ts';
import { queuesOfFilter, type ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import { eraseJobs, readKeysOf } from '../store/queries/erasure/erase-jobs.ts';
import { eraseTraces } from '../store/queries/erasure/erase-traces.ts';
import {
  type ErasureMatch,
  inBatches,
  matchForErasure,
  type ScopedFilter,
} from '../store/queries/erasure/match-jobs.ts';

/** The number of jobs that one transaction deletes. It is small enough not to delay deliveries noticeably. */
const CHUNK = 2000;
/** The most jobs that one request deletes under a query budget, which must also cover the search and the traces. */
const BUDGETED_JOBS = 500;
const LISTED_MENTIONS = 10;

/** Counts, or deletes for good, the jobs in every status that a filter matches. */
export async function erase(engine: Engine, actor: string, given: unknown, scope?: ResolvedScope): Promise<Erasure> {
  const { store } = engine.runtime;
  const { filter, dryRun = false, confirmCount } = validate(eraseSchema, given, 'request');
  const record = {
    actor,
    action: 'erase',
    filter: withoutPersonalValues(filter),
    queues: queuesOfFilter(filter, scope),
  };
  const refuse = async (error: unknown, count = 0): Promise<never> => {
    if (error instanceof RepriseError)
      await writeAudit(store, { ...record, outcome: 'refused', count, message: error.message });
    throw error;
  };
  await checkRequest(filter, dryRun || confirmCount !== undefined).catch(refuse);

  await engine.recoverLeases();
  const { matches, mentions } = await matchForErasure(store, { ...filter, scope });
  const matched = matches.length;
  const idle = matches.filter(({ token }) => !token);
  const found = {
    dryRun,
    matched,
    erased: 0,
    skipped: matched - idle.length,
    remaining: 0,
    otherMentions: mentions.length,
    otherMentionIds: mentions.slice(0, LISTED_MENTIONS).map((id) => formatId('job', id)),
    warning: null,
  };
  if (dryRun) {
    await writeAudit(store, { ...record, outcome: 'dry_run', count: matched });
    return found;
  }
  if (confirmCount !== matched) {
    const message = `The filter now matches ${counted(matched, 'job')}, not ${confirmCount}. Nothing was erased. Check, and confirm again.`;
    await refuse(new RepriseError('count_mismatch', message, { details: { matched } }), matched);
  }

  // Workers take the oldest jobs, so starting from the newest gets in their way least.
  const taken = idle.sort((a, b) => b.id - a.id).slice(0, engine.queryBudget ? BUDGETED_JOBS : undefined);
  const { erased, skipped } = await eraseAndRecord(engine, { ...filter, scope }, taken, record);
  const warning = await store.overwriteDeleted();
  return { ...found, erased, skipped: found.skipped + skipped, remaining: idle.length - taken.length, warning };
}

async function checkRequest(filter: EraseFilter, isConfirmedOrDryRun: boolean): Promise<void> {
  checkEraseFilter(filter);
  checkPeriod(filter);
  if (!isConfirmedOrDryRun)
    throw new RepriseError('invalid_input', 'Ask for a dry run to see how many jobs match, then confirm that count.');
}

async function eraseAndRecord(
  engine: Engine,
  filter: ScopedFilter,
  jobs: readonly ErasureMatch[],
  record: Pick<AuditRecord, 'actor' | 'action' | 'filter' | 'queues'>,
): Promise<{ erased: number; skipped: number }> {
  const { store } = engine.runtime;
  const keys = await readKeysOf(
    store,
    jobs.map(({ id }) => id),
  );
  // The record comes first, so that no job is ever erased without one.
  const auditId = await store.otherIds.take();
  await writeAudit(store, { ...record, id: auditId, outcome: 'done', count: jobs.length });
  const erased = { values: new ErasedValues(filter), ids: new Set<number>(), groups: new Set<string>() };
  let skipped = 0;
  for (const chunk of inBatches(jobs, CHUNK)) {
    const result = await eraseJobs(
      store,
      chunk.map(({ id }) => id),
      keys,
      erased.values,
    );
    skipped += result.skipped;
    for (const { from } of result.moves) {
      erased.ids.add(from.id);
      if (from.group !== null) erased.groups.add(from.group);
    }
    engine.moved(result.moves);
  }
  await eraseTraces(store, { ...erased, scope: filter.scope });
  engine.lookAgain();
  if (erased.ids.size < jobs.length) {
    const note = `Only ${erased.ids.size} of these were erased. The others had started running, or were already gone.`;
    await store.write([noteOnAuditStatement(auditId, note)]);
  }
  return { erased: erased.ids.size, skipped };
}
