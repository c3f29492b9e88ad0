import { DEFAULT_CANARY } from '../../core/bulk-actions.ts';
import type { DryRun, Verb } from '../../dlq/action-schemas.ts';
import type { Wire } from '../../http/wire.ts';
import type { Client } from '../client/client.ts';
import { Failure, leavesDoubt, toFailure, withProgress } from '../failure.ts';
import { progressBar } from '../progress-bar.ts';
import { note, print, report } from '../terminal/output.ts';
import { count, counted, filterText } from '../terminal/phrases.ts';
import { confirm, isInteractive } from '../terminal/prompts.ts';
import { describeEnd, followReplay, warnIfReplayHeld } from './replays.ts';
import { type ActionFlags, VERBS } from './verbs.ts';

/** How often a count may turn out to have grown before the command gives up. */
const MOST_RECOUNTS = 5;

interface Reply extends Partial<Record<(typeof VERBS)[Verb]['done'], number>> {
  remaining: number;
  replayId?: string | null;
  auditId?: string;
}

/** What the requests so far have come to. */
interface Tally {
  done: number;
  remaining: number;
  replayId?: string;
  /** A discard's, one for each request. */
  readonly auditIds: string[];
}

/** Counts what a filter matches, asks, and acts on all of it, in as many requests as that takes. */
export async function actOnMatching(client: Client, flags: ActionFlags, verb: Verb, filter: object): Promise<void> {
  const request = { filter, ...(verb === 'replay' && { rate: flags.rate, canary: flags.canary ?? DEFAULT_CANARY }) };
  const dryRun = await client.post<DryRun>(`/v1/admin/dlq/${verb}-matching`, { ...request, dry_run: true });
  const { matched } = dryRun;
  const found = `${counted(matched, 'entry')} ${matched === 1 ? 'matches' : 'match'} ${filterText(filter) || '--all'}`;
  if (flags.dryRun) return report(flags, dryRun, () => [`${found}. Nothing was changed.`]);

  const tally: Tally = { done: 0, remaining: matched, auditIds: [] };
  if (matched === 0) return report(flags, resultOf(verb, tally), () => [`${found}. Nothing was changed.`]);
  note(`${found}\nat ${client.name}.`);
  await confirm(questionOf(verb, matched, flags), flags);
  await workThrough(client, flags, verb, { request, dryRun }, tally).catch((error) => {
    throw withProgress(error, progressText(verb, tally, leavesDoubt(error)) + undoText(tally), resultOf(verb, tally));
  });

  const { replayId } = tally;
  const summary = `${VERBS[verb].did} ${counted(tally.done, 'entry')}${replayId ? ` as ${replayId}` : ''}.`;
  const undo = undoText(tally);
  if (replayId === undefined) return report(flags, resultOf(verb, tally), () => [summary + undo]);
  if (!flags.json) await print(summary);
  const held = await warnIfReplayHeld(client, replayId);
  if (!(flags.watch ?? (isInteractive() && !held)))
    return report(flags, resultOf(verb, tally), () => [`To follow it: reprise replays watch ${replayId}`]);
  const replay = await followReplay(client, replayId);
  await report(flags, { ...resultOf(verb, tally), replay }, () => describeEnd(replay));
}

async function workThrough(
  client: Client,
  flags: ActionFlags,
  verb: Verb,
  { request, dryRun }: { request: object; dryRun: Wire<DryRun> },
  tally: Tally,
): Promise<void> {
  const bar = progressBar(`entries ${VERBS[verb].done}`, { steady: false });
  const showProgress = (): void => {
    if (process.stderr.isTTY || dryRun.matched > dryRun.max_per_request)
      bar.update(tally.done, tally.done + tally.remaining);
  };
  for (let recounts = 0; ; recounts++) {
    try {
      while (tally.remaining > 0) {
        showProgress();
        const reply = await client.post<Reply>(`/v1/admin/dlq/${verb}-matching`, {
          ...request,
          as_of: dryRun.as_of,
          confirm_count: tally.remaining,
          replay_id: tally.replayId,
        });
        const taken = reply[VERBS[verb].done] ?? 0;
        tally.done += taken;
        tally.remaining = reply.remaining;
        tally.replayId ??= reply.replay_id ?? undefined;
        if (reply.audit_id && taken > 0) tally.auditIds.push(reply.audit_id);
        if (taken === 0 && reply.remaining > 0)
          throw new Failure(
            'lease_held',
            `${counted(reply.remaining, 'entry')} could not be taken, as when an attempt is running.`,
          );
      }
      return showProgress();
    } catch (error) {
      const { code, details } = toFailure(error);
      if (code !== 'count_mismatch' || recounts === MOST_RECOUNTS) throw error;
      tally.remaining = Number(details.matched);
    } finally {
      bar.stop();
    }
    note(`The count has changed: the filter now matches ${counted(tally.remaining, 'entry')}.`);
    await confirm(questionOf(verb, tally.remaining, flags), flags);
  }
}

function questionOf(verb: Verb, matched: number, { canary = DEFAULT_CANARY, rate }: ActionFlags): string {
  const pace = rate === undefined ? '' : `, at up to ${rate} a second`;
  const manner = verb === 'replay' ? `, with ${canary === 0 ? 'no canary' : `a canary of ${canary}`}${pace}` : '';
  return `${VERBS[verb].ask} ${counted(matched, 'entry')}${manner}?`;
}

function resultOf(verb: Verb, { done, remaining, replayId, auditIds }: Tally): Record<string, unknown> {
  const replay = verb === 'replay' && { replay_id: replayId ?? null };
  const discard = verb === 'discard' && { audit_ids: auditIds };
  return { matched: done + remaining, [VERBS[verb].done]: done, remaining, ...replay, ...discard };
}

function undoText({ auditIds }: Tally): string {
  return auditIds.map((id) => `\nTo undo it: reprise dlq restore --audit ${id}`).join('');
}

function progressText(verb: Verb, { done, remaining, replayId }: Tally, inDoubt: boolean): string {
  const doubt = 'The last request may have been carried out all the same: see "reprise audit".';
  if (done === 0) return inDoubt ? doubt : 'Nothing was changed.';
  const sofar = `${VERBS[verb].did} ${counted(done, 'entry')}${replayId ? ` as ${replayId}` : ''}, and ${count(remaining)} remain.`;
  return `${sofar} ${inDoubt ? doubt : 'Run this again for those.'}`;
}
