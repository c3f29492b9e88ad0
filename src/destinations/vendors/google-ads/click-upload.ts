import { z } from 'zod';
import type { GoogleAdsOptions } from '../../../core/destinations/google-ads-options.ts';
import { kindOfReason, type ReasonKind } from '../../../core/destinations/google-ads-reasons.ts';
import { retryableError, THROTTLED, UNAVAILABLE } from '../../faults.ts';
import { readRetryAfter } from '../../retry-after.ts';
import { faultOfStatus, type VendorReply } from '../call-vendor.ts';
import { wordsOfConsent } from '../event-reader.ts';
import type { Row, VendorBatch } from '../vendor-batch.ts';
import { type Conversion, userIdentifiersOf } from './conversion.ts';
import type { GoogleClient } from './google-client.ts';
import { isSetUp, judgeRefusal } from './judge-reason.ts';

const BASE_URL = 'https://googleads.googleapis.com';
const VERSION = 'v26';

const SET_UP_FAMILY = /^(authentication|authorization|notAllowlisted|header)Error$/;

const problemSchema = z
  .object({
    errorCode: z.record(z.string(), z.string()).default({}),
    message: z.string().optional(),
    location: z
      .object({ fieldPathElements: z.array(z.object({ fieldName: z.string(), index: z.int().optional() })) })
      .optional(),
    details: z.object({ quotaErrorDetails: z.object({ retryDelay: z.string().optional() }).optional() }).optional(),
  })
  .transform(({ errorCode, message, location, details }) => {
    const [family, reason] = Object.entries(errorCode)[0] ?? ['', 'UNKNOWN'];
    const index = location?.fieldPathElements.find(({ fieldName }) => fieldName === 'conversions')?.index;
    return { kind: kindOf(family, reason), reason, message, index, retryDelay: details?.quotaErrorDetails?.retryDelay };
  });
type Problem = z.infer<typeof problemSchema>;

const failureSchema = z.object({
  message: z.string().optional(),
  details: z.array(z.object({ errors: z.array(problemSchema).default([]) })).default([]),
});
const replySchema = z.object({
  error: failureSchema.optional(),
  partialFailureError: failureSchema.optional(),
  results: z.array(z.record(z.string(), z.unknown())).default([]),
});

type Rows = readonly Row<Conversion>[];

/**
 * Delivers one batch through the Google Ads API's `uploadClickConversions`, whose reply has the outcome of each row.
 */
export class ClickUpload {
  readonly #options: GoogleAdsOptions<number>;
  readonly #client: GoogleClient;
  readonly #vendorBatch: VendorBatch;

  constructor(options: GoogleAdsOptions<number>, client: GoogleClient, vendorBatch: VendorBatch) {
    this.#options = options;
    this.#client = client;
    this.#vendorBatch = vendorBatch;
  }

  readonly deliver = async (rows: Rows): Promise<void> => {
    const reply = await this.#upload(rows);
    const answer = replySchema.safeParse(reply.json).data;
    const failure = answer?.error ?? answer?.partialFailureError;
    const problems = failure?.details.flatMap(({ errors }) => errors) ?? [];
    for (const problem of problems) this.#throwIfAffectsAllRows(problem, reply, rows);
    const general = problems.find(({ index }) => index === undefined);
    if (reply.status === 400 && problems[0])
      return this.#vendorBatch.halve(
        rows,
        this.#judge(general ?? problems[0], rows[0] as Row<Conversion>),
        this.deliver,
      );
    if (!reply.ok || !answer) throw faultOfStatus(this.#vendorBatch.vendor, reply, failure?.message);

    const byIndex = new Map<number | undefined, Problem>();
    for (const problem of problems)
      if (!byIndex.has(problem.index) || problem.kind === 'duplicate') byIndex.set(problem.index, problem);
    const again: Rows[] = [];
    for (const [index, row] of rows.entries()) {
      const result = answer.results[index] ?? {};
      const recorded = Object.keys(result).length > 0;
      const problem = byIndex.get(index) ?? (recorded ? undefined : general);
      // Store only this row's part of the reply, because the whole reply contains other people's conversions.
      if (problem || recorded)
        row.job.recordResponse(
          reply.status,
          JSON.stringify(problem ? { reason: problem.reason, message: problem.message } : result),
        );
      if (!problem) row.settle(recorded ? undefined : faultOfStatus(this.#vendorBatch.vendor, reply));
      else if (problem.kind === 'repeated' && rows.length > 1) again.push([row]);
      else row.settle(this.#judge(problem, row));
    }
    await this.#vendorBatch.split(again, this.deliver);
  };

  #upload(rows: Rows): Promise<VendorReply> {
    const { baseUrl = BASE_URL, apiVersion = VERSION, customerId, loginCustomerId, developerToken } = this.#options;
    return this.#client.call(this.#vendorBatch, rows, {
      url: `${baseUrl}/${apiVersion}/customers/${customerId}:uploadClickConversions`,
      headers: {
        ...(loginCustomerId && { 'login-customer-id': loginCustomerId }),
        ...(developerToken && { 'developer-token': developerToken }),
      },
      body: { partialFailure: true, conversions: rows.map(({ item }) => toClickConversion(item, customerId)) },
    });
  }

  /** Throws if the problem affects the whole request, even when Google reports it for one row. */
  #throwIfAffectsAllRows(problem: Problem, reply: VendorReply, rows: Rows): void {
    const { kind, reason, message, retryDelay } = problem;
    // A `userDataSetUp` problem affects all rows only if the request failed. In a successful request, Google may have
    // recorded the rows that have no email or phone, or that use another action.
    if (kind === 'accountSetUp' || (kind === 'userDataSetUp' && !reply.ok))
      throw this.#judge(problem, rows[0] as Row<Conversion>);
    if (reply.ok) return;
    const said = `Google Ads answered ${reason}: ${message}`;
    const waitMs = readRetryAfter(retryDelay?.replace(/(\.\d+)?s$/, ''), 0) ?? reply.retryAfterMs;
    if (kind === 'quota') throw retryableError(THROTTLED, said, waitMs);
    if (kind === 'transient') throw retryableError(UNAVAILABLE, said, waitMs);
  }

  #judge(problem: Problem, { item }: Row<Conversion>): unknown {
    return judgeRefusal(problem, item, this.#options);
  }
}

/** The API has over a hundred families of errors. Those that are not named here say that some field is invalid. */
function kindOf(family: string, reason: string): ReasonKind {
  if (SET_UP_FAMILY.test(family)) return 'accountSetUp';
  const kind = kindOfReason(reason);
  if (family === 'quotaError') return isSetUp(kind) ? kind : 'quota';
  if (family === 'internalError') return 'transient';
  return kind === 'unknown' && family !== 'conversionUploadError' ? 'invalid' : kind;
}

function toClickConversion(conversion: Conversion, customerId: string): object {
  const { gclid, gbraid, wbraid, adUserData } = conversion;
  return {
    gclid,
    gbraid,
    wbraid,
    conversionAction: `customers/${customerId}/conversionActions/${conversion.conversionActionId}`,
    conversionDateTime: `${conversion.time.toISOString().slice(0, 19).replace('T', ' ')}+00:00`,
    conversionValue: conversion.value,
    currencyCode: conversion.currency,
    orderId: conversion.transactionId,
    userIdentifiers: userIdentifiersOf(conversion, 'hashedEmail', 'hashedPhoneNumber'),
    consent: wordsOfConsent({ adUserData }, 'GRANTED', 'DENIED'),
  };
}
