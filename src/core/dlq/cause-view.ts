import { z } from 'zod';
import { kindOfReason } from '../destinations/google-ads-reasons.ts';
import { ERROR_CODES } from '../jobs/status.ts';

/** A cause, with what has become of its entries. */
export const causeInfoSchema = z.object({
  id: z.string(),
  queue: z.string(),
  step: z.string().nullable(),
  errorCode: z.enum(ERROR_CODES).nullable(),
  errorDetail: z.string().nullable(),
  pattern: z.string().describe('The message, with the parts that vary masked'),
  reply: z.string().nullable().describe("The reason in the receiver's reply, masked. Null for viewers"),
  count: z.int().describe('Its entries in the statuses asked for'),
  counts: z.object({ retrying: z.int(), pending: z.int(), replaying: z.int(), resolved: z.int(), discarded: z.int() }),
  firstSeenAt: z.date(),
  lastSeenAt: z.date(),
  trend: z.array(z.int()).describe('Failed attempts in each of the last 24 hours, oldest first'),
  direction: z
    .enum(['rising', 'steady', 'falling', 'quiet'])
    .describe('The last ten minutes compared with the ten before'),
  sample: z
    .object({ id: z.string(), error: z.string() })
    .nullable()
    .describe('A recent failure, unless it was removed'),
  retries: z.int().describe('Retries made after a failure with this cause'),
  curedByRetry: z.int(),
  replays: z.int().describe('Replays of a payload that was not edited'),
  curedByReplay: z.int(),
  edits: z.int().describe('Replays of an edited payload'),
  curedByEdit: z.int(),
  nextAutoReplayAt: z
    .date()
    .nullable()
    .describe('When autoReplay will next try its dead letters. Null if no try is planned'),
  hint: z.string().describe('What the figures suggest, in plain words'),
});
export type CauseInfo = z.output<typeof causeInfoSchema>;

type Evidence = Pick<
  CauseInfo,
  | 'step'
  | 'errorCode'
  | 'errorDetail'
  | 'counts'
  | 'retries'
  | 'curedByRetry'
  | 'replays'
  | 'curedByReplay'
  | 'curedByEdit'
>;

/** Fewer retries than this say nothing about a cause. */
const MIN_RETRIES_FOR_HINT = 3;
const LOW_SUCCESS_RATE = 0.1;

export function hintFor(evidence: Evidence): string {
  const hint = hintForUnedited(evidence);
  const { curedByEdit } = evidence;
  return curedByEdit > 0
    ? `${hint} Editing the payload has fixed ${curedByEdit}; the rest may need an edit too.`
    : hint;
}

function hintForUnedited(evidence: Evidence): string {
  const { step, errorCode, errorDetail, counts, retries, curedByRetry, replays, curedByReplay } = evidence;
  const where = step === null ? 'the payload and the receiver' : `step \`${step}\``;
  if (curedByReplay > 0) return `Replays have fixed ${curedByReplay} of the ${replays} sent.`;
  if (errorCode === 'crash_loop')
    return 'These jobs kill or freeze their worker: look for a crash, or memory running out.';
  if (errorCode === 'permanent') return `Refused for good, so it was not retried: look at ${where}.`;
  // While Google Ads does not know a new click or action yet, a dozen or more retries normally fail. The rules below
  // would wrongly say that retries do not help.
  const kind = kindOfReason(errorDetail ?? '');
  if (kind === 'newClick' || kind === 'newAction')
    return hintForWait(kind === 'newClick' ? 'click' : 'conversion action', counts.pending);
  const cured = `${curedByRetry} of ${retries} succeeded`;
  if (curedByRetry > 0 && curedByRetry < LOW_SUCCESS_RATE * retries)
    return `Retries rarely fix this (${cured}): look at ${where}.`;
  if (curedByRetry > 0) return `Retries fix this: ${cured}.`;
  if (retries >= MIN_RETRIES_FOR_HINT) return `No retry has ever fixed this: look at ${where}.`;
  if (replays > 0) return `No replay has fixed this yet: look at ${where}.`;
  return 'Too few retries so far to say whether they help.';
}

function hintForWait(awaited: string, deadLetters: number): string {
  const normal = `Google Ads needs some hours before it knows a new ${awaited}`;
  if (deadLetters === 0) return `${normal}. This wait is normal, and the retries go on.`;
  return `${normal}, but the retries ended first for ${deadLetters} of these: check the ${awaited}, then replay.`;
}

export function directionOf(latest: number, before: number): CauseInfo['direction'] {
  if (latest === 0) return 'quiet';
  if (latest > 1.5 * before) return 'rising';
  return 1.5 * latest < before ? 'falling' : 'steady';
}
