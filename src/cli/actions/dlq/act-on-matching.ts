import { DEFAULT_CANARY } from '../../../core/dlq/bulk-actions.ts';
import { type MatchingReply, MatchingRequests } from '../../../core/dlq/bulk-requests.ts';
import { rerunFields } from '../../../core/steps/rerun.ts';
import { countEntries, formatCount } from '../../../core/text/counted.ts';
import type { DryRun, Verb } from '../../../dlq/action-schemas.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import { Failure, mayHaveTakenEffect, toFailure, withProgress } from '../../failure.ts';
import { note, type Paragraph, print, report } from '../../terminal/output.ts';
import { canaryText, filterText } from '../../terminal/phrases.ts';
import { progressBar } from '../../terminal/progress-bar.ts';
import { confirm, isInteractive } from '../../terminal/prompts.ts';
import { describeEnd, followReplay, warnIfReplayHeld } from '../replays/replays.ts';
import { describePreview, patchTextOf } from './patch.ts';
import { stepPlanText } from './show-steps.ts';
import { type ActionFlags, VERBS } from './verbs.ts';

/** How many times the command asks again after the number of matches has changed, before it gives up. */
const MOST_RECOUNTS = 5;

const REMOVAL_IS_NOT_ERASURE =
  'A removal leaves jobs in other statuses, such as queued and succeeded ones, and its filter stays in the audit log.\n' +
  "To delete all of a person's data, use: reprise erase";

/** Sends the action's request with these further fields, and returns the reply's JSON text. */
type Post = (fields: object) => Promise<string>;

/**
 * Counts the entries that a filter matches and asks for confirmation. Then it acts on all of them, in as many requests
 * as are needed.
 */
export async function actOnMatching(client: Client, flags: ActionFlags, verb: Verb, filter: object): Promise<void> {
  const request = {
    filter,
    ...(verb === 'replay' && { rate: flags.rate, canary: flags.canary ?? DEFAULT_CANARY, ...rerunFields(flags) }),
  };
  const patch = flags.patch === undefined ? undefined : await patchTextOf(flags.patch, client.signal);
  // The patch and the preview stay text on their way, so that their numbers are not rounded.
  const post: Post = (fields) => {
    const body = JSON.stringify({ ...request, ...fields });
    const withPatch = patch === undefined ? body : `${body.slice(0, -1)},"patch":${patch}}`;
    return client.text('POST', `/v1/admin/dlq/${verb}-matching`, { body: withPatch });
  };
  const dryRunText = await post({ dry_run: true });
  const dryRun: Wire<DryRun> = JSON.parse(dryRunText);
  const { matched } = dryRun;
  const found = `${countEntries(matched)} ${matched === 1 ? 'matches' : 'match'} ${filterText(filter) || '--all'}`;
  const advice = matched === 0 && verb === 'replay' && !flags.json && (await adviceOnRetrying(client, filter));
  const mayNamePerson = ['q', 'where', 'text', 'group', 'order_key'].some((name) => name in filter);
  const reminder = verb === 'remove' && mayNamePerson && REMOVAL_IS_NOT_ERASURE;
  const steps = stepPlanText(dryRun.steps);
  const unchanged = (): Paragraph[] => [`${found}. Nothing was changed.`, steps, advice, reminder];
  if (flags.dryRun && flags.json && patch !== undefined) return print(dryRunText);
  if (flags.dryRun) return report(flags, dryRun, () => [...describePreview(dryRun), ...unchanged()]);

  const requests = new MatchingRequests();
  requests.startFrom(dryRun);
  if (matched === 0) return report(flags, resultOf(verb, requests), unchanged);
  note([...describePreview(dryRun), `${found}\nat ${client.name}.`].join('\n\n'));
  if (steps) note(steps);
  await confirm(questionOf(verb, matched, flags), flags, client.signal);
  await sendAllRequests(client, flags, verb, { post, dryRun }, requests).catch((error) => {
    throw withProgress(
      error,
      progressText(verb, requests, mayHaveTakenEffect(error)) + undoText(requests),
      resultOf(verb, requests),
    );
  });

  const { replayId } = requests;
  const summary = `${doneText(verb, requests)}.`;
  if (replayId === undefined)
    return report(flags, resultOf(verb, requests), () => [summary + undoText(requests), reminder]);
  if (!flags.json) await print(summary);
  const held = await warnIfReplayHeld(client, replayId);
  if (!(flags.watch ?? (isInteractive() && !held)))
    return report(flags, resultOf(verb, requests), () => [`To follow it: reprise replays watch ${replayId}`]);
  const replay = await followReplay(client, replayId);
  await report(flags, { ...resultOf(verb, requests), replay }, () => describeEnd(replay));
}

/**
 * Advice for a replay that matched nothing. A replay takes only dead letters, and early in an outage the failing jobs
 * are still retrying.
 */
async function adviceOnRetrying(client: Client, filter: object): Promise<Paragraph> {
  const waiting = { ...filter, status: 'retrying', running: false, limit: 1 };
  const { total } = await client.get<{ total: number }>('/v1/admin/dlq', waiting);
  return (
    total > 0 &&
    `A replay takes only pending entries. Still waiting to retry: ${formatCount(total)}.\n` +
      'To try those now: reprise dlq retry-waiting, which takes --queue, --cause and the like.'
  );
}

async function sendAllRequests(
  client: Client,
  flags: ActionFlags,
  verb: Verb,
  { post, dryRun }: { post: Post; dryRun: Wire<DryRun> },
  requests: MatchingRequests,
): Promise<void> {
  const bar = progressBar(`entries ${VERBS[verb].done}`, { steady: false });
  const showProgress = (): void => {
    if (process.stderr.isTTY || dryRun.matched > dryRun.max_per_request)
      bar.update(requests.moved, requests.moved + requests.remaining);
  };
  const send = async (confirmation: object): Promise<MatchingReply> => JSON.parse(await post(confirmation));
  for (let recounts = 0; ; recounts++) {
    try {
      showProgress();
      await requests.sendAll(send, showProgress).finally(bar.stop);
      break;
    } catch (error) {
      if (toFailure(error).code !== 'count_mismatch' || recounts === MOST_RECOUNTS) throw error;
    }
    note(`The count has changed: the filter now matches ${countEntries(requests.remaining)}.`);
    await confirm(questionOf(verb, requests.remaining, flags), flags, client.signal);
  }
  if (requests.remaining > 0)
    throw new Failure(
      'lease_held',
      `${countEntries(requests.remaining)} could not be changed, for example because an attempt is running.`,
    );
}

function questionOf(verb: Verb, matched: number, { canary = DEFAULT_CANARY, rate, patch }: ActionFlags): string {
  const pace = rate === undefined ? '' : `, at up to ${rate} a second`;
  const manner = verb === 'replay' ? `, with ${canaryText(canary)}${pace}` : '';
  return `${patch === undefined ? VERBS[verb].ask : 'Patch and replay'} ${countEntries(matched)}${manner}?`;
}

function resultOf(verb: Verb, { moved, remaining, replayId, auditIds }: MatchingRequests): Record<string, unknown> {
  const replay = verb === 'replay' && { replay_id: replayId ?? null };
  const discard = verb === 'discard' && { audit_ids: auditIds };
  return { matched: moved + remaining, [VERBS[verb].done]: moved, remaining, ...replay, ...discard };
}

function undoText({ auditIds }: MatchingRequests): string {
  return auditIds.map((id) => `\nTo undo it: reprise dlq undo --audit ${id}`).join('');
}

function doneText(verb: Verb, { moved, replayId }: MatchingRequests): string {
  return `${VERBS[verb].did} ${countEntries(moved)}${replayId ? ` as ${replayId}` : ''}`;
}

function progressText(verb: Verb, requests: MatchingRequests, inDoubt: boolean): string {
  const doubt = 'The last request may have been carried out anyway: see "reprise audit".';
  if (requests.moved === 0) return inDoubt ? doubt : 'Nothing was changed.';
  const advice = inDoubt ? doubt : 'Run this again for those.';
  return `${doneText(verb, requests)}, and ${formatCount(requests.remaining)} remain. ${advice}`;
}
