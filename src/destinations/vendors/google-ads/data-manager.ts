import { z } from 'zod';
import type { GoogleAdsOptions } from '../../../core/destinations/google-ads-options.ts';
import { kindOfReason } from '../../../core/destinations/google-ads-reasons.ts';
import { HoldQueue, Snooze } from '../../../core/jobs/handler-signals.ts';
import { retryableError, UNAVAILABLE } from '../../faults.ts';
import { faultOfStatus, type VendorReply } from '../call-vendor.ts';
import { wordsOfConsent } from '../event-reader.ts';
import { groupRows, partOf, type Row, settleAll, snoozeStateOf, type VendorBatch } from '../vendor-batch.ts';
import { type Conversion, userIdentifiersOf } from './conversion.ts';
import type { GoogleClient } from './google-client.ts';
import { readIngestError, type Violation } from './ingest-error.ts';
import { isSetUp, judgeReason, judgeRefusal } from './judge-reason.ts';
import type { NotFoundHistory } from './not-found-history.ts';
import { readRequestStatus } from './request-status.ts';

const BASE_URL = 'https://datamanager.googleapis.com';
const CONFIRM_AFTER_MS = 1_800_000;
const LONGEST_POLL_MS = 3_600_000;

/**
 * How long Google may take to confirm a request before the attempt fails. This limit is needed because the TTL does not
 * expire a job that is snoozed with a state.
 */
const MAX_UNCONFIRMED_MS = 86_400_000;

/**
 * When Google reports failures without saying which events failed, the request is resent in this many parts. Finding
 * one failed event among 500 takes three rounds.
 */
const PARTS = 8;

/**
 * The state that a job keeps while it waits: the request that it was sent in, and its position in that request. With
 * it, a job can ask for its outcome without the other jobs of the request.
 */
const receiptSchema = z.object({ requestId: z.string(), sentAt: z.number(), size: z.int(), index: z.int() });
type Receipt = z.infer<typeof receiptSchema>;

const acceptedSchema = z.object({ requestId: z.string().min(1) });

type Rows = readonly Row<Conversion>[];

/** `retryEvery` is the queue's wait between retries, if that is fixed. */
type DataManagerOptions = GoogleAdsOptions<number> & { readonly retryEvery?: number };

/**
 * Delivers one batch through the Data Manager API. It sends the events, snoozes their jobs, and later asks for the
 * request's status. If that does not show each event's outcome, it resends the events in smaller requests.
 */
export class DataManager {
  readonly #options: DataManagerOptions;
  readonly #client: GoogleClient;
  readonly #vendorBatch: VendorBatch;
  readonly #notFound: NotFoundHistory;
  readonly #baseUrl: string;
  readonly #confirmAfterMs: number;

  constructor(options: DataManagerOptions, client: GoogleClient, vendorBatch: VendorBatch, notFound: NotFoundHistory) {
    this.#options = options;
    this.#client = client;
    this.#vendorBatch = vendorBatch;
    this.#notFound = notFound;
    this.#baseUrl = options.baseUrl ?? BASE_URL;
    this.#confirmAfterMs = options.confirmAfter ?? CONFIRM_AFTER_MS;
  }

  async deliver(rows: Rows): Promise<void> {
    const unsent: Row<Conversion>[] = [];
    const waiting: Row<Conversion>[] = [];
    for (const row of rows) {
      const receipt = receiptSchema.safeParse(snoozeStateOf(row)).data;
      const rowToSettle = receipt
        ? { ...row, fail: (thrown: unknown) => row.fail(this.#snoozeAfterError(receipt, thrown)) }
        : row;
      (receipt && partOf(row) === undefined ? waiting : unsent).push(rowToSettle);
    }
    // Send retries, and events without consent, separately from the others. They are likely to fail, and a request that
    // partly fails may have to be resent in parts.
    const alike = groupRows(unsent, ({ job, item }) =>
      [item.conversionActionId, job.attempt > 1, item.adUserData === false].join(),
    );
    await this.#vendorBatch.each(alike, this.#ingest);
    await this.#vendorBatch.each(
      groupRows(waiting, (row) => receiptOf(row).requestId),
      this.#confirm,
    );
  }

  /** `afterNotFound` is true for the rest of a request in which Google has answered `NOT_FOUND` for some rows. */
  readonly #ingest = async (rows: Rows, afterNotFound = false): Promise<void> => {
    const action = (rows[0] as Row<Conversion>).item.conversionActionId;
    const { customerId, loginCustomerId } = this.#options;
    const account = (accountId: string): object => ({ accountType: 'GOOGLE_ADS', accountId });
    const destination = {
      operatingAccount: account(customerId),
      loginAccount: loginCustomerId && account(loginCustomerId),
      productDestinationId: action,
    };
    const body = { destinations: [destination], encoding: 'HEX', events: rows.map(({ item }) => toEvent(item)) };
    const reply = await this.#client.call(this.#vendorBatch, rows, { url: `${this.#baseUrl}/v1/events:ingest`, body });
    const accepted = reply.ok ? acceptedSchema.safeParse(reply.json).data : undefined;
    if (!accepted) return this.#handleRefusal(rows, reply, afterNotFound);
    this.#notFound.noteAccepted(action);
    const sent = { requestId: accepted.requestId, sentAt: this.#vendorBatch.now(), size: rows.length };
    for (const [index, row] of rows.entries())
      row.settle(new Snooze(this.#confirmAfterMs, { state: { ...sent, index } satisfies Receipt }));
  };

  /**
   * Handles a refused request. Google processed none of its rows, so the rows that did not cause the refusal are sent
   * again.
   */
  async #handleRefusal(rows: Rows, reply: VendorReply, afterNotFound: boolean): Promise<void> {
    const error = readIngestError(reply.json);
    if (!error || reply.status !== 400) throw faultOfStatus(this.#vendorBatch.vendor, reply, error?.message);
    const judge = (violation: Violation): unknown =>
      judgeRefusal(violation, (rows[0] as Row<Conversion>).item, this.#options);
    const ofAll = error.violations.find(
      (violation) => concernsAll(violation) || (afterNotFound && isAmbiguous(violation)),
    );
    if (ofAll?.kind === 'transient')
      throw retryableError(UNAVAILABLE, `Google Ads answered ${ofAll.reason}: ${ofAll.message}`);
    if (ofAll) throw judge(ofAll);

    const resendable = new Set(rows);
    const notFound = new Map<Row<Conversion>, Violation>();
    for (const violation of error.violations) {
      const row = rows[violation.index ?? -1];
      // In a request with several rows, this row may only duplicate another row of the same request. Neither was
      // recorded, so it must be sent again.
      if (violation.kind === 'duplicate' && rows.length > 1) continue;
      if (!row || !resendable.delete(row)) continue;
      if (isAmbiguous(violation)) notFound.set(row, violation);
      else row.settle(judge(violation));
    }
    if (resendable.size === rows.length) return this.#vendorBatch.halve(rows, judge(error.violations[0]), this.#ingest);

    for (const row of notFound.keys()) this.#notFound.noteRefused(row);
    await this.#vendorBatch.each([[...resendable]], (others) => this.#ingest(others, notFound.size > 0));
    for (const [row, violation] of notFound)
      row.settle(judge(this.#notFound.isCausedByClick(row) ? { ...violation, kind: 'newClick' } : violation));
  }

  readonly #confirm = async (rows: Rows): Promise<void> => {
    const { requestId, sentAt, size } = receiptOf(rows[0] as Row<Conversion>);
    const url = `${this.#baseUrl}/v1/requestStatus:retrieve?${new URLSearchParams({ requestId })}`;
    const reply = await this.#client.call(this.#vendorBatch, rows, { url });
    const said = readIngestError(reply.json)?.message;
    if (reply.status === 400 || reply.status === 404)
      return settleAll(
        rows,
        retryableError('UNCONFIRMED', 'Google Ads has no status for the request, so it is sent again'),
      );
    if (!reply.ok) throw faultOfStatus(this.#vendorBatch.vendor, reply, said);
    const statusOf = readRequestStatus(reply.json, size);
    if (!statusOf) throw retryableError('UNCONFIRMED', 'Google Ads has not confirmed the request in 24 hours');
    const mixed: Row<Conversion>[] = [];
    for (const row of rows) {
      const status = statusOf(receiptOf(row).index);
      if (status === 'mixed') mixed.push(row);
      else if (status === 'recorded') row.settle({ requestId });
      // A set-up error does not hold the queue here. Google accepts such a request and reports the error only later, so
      // a probe could not show whether the set-up is fixed.
      else row.settle(judgeReason({ ...status, kind: kindOfReason(status.reason) }, this.#restOfWait(sentAt)));
    }
    // Google keeps one conversion for each transaction id, so those that it did record are not counted twice.
    const parts = groupRows(mixed, (row) => Math.floor((receiptOf(row).index * PARTS) / size));
    await this.#vendorBatch.split(parts, this.#ingest);
  };

  /**
   * The time left until the next retry. The time spent waiting for Google's answer counts towards the retry interval.
   */
  #restOfWait(sentAt: number): number | null {
    const { retryEvery } = this.#options;
    return retryEvery === undefined ? null : Math.max(0, sentAt + retryEvery - this.#vendorBatch.now());
  }

  /**
   * Turns an error into a snooze for a job that has already been sent. Failing to learn the outcome does not mean that
   * the conversion failed, so the job keeps its receipt and asks again, for up to a day.
   */
  #snoozeAfterError({ sentAt }: Receipt, thrown: unknown): unknown {
    const waitedMs = this.#vendorBatch.now() - sentAt;
    if (thrown instanceof Snooze || thrown instanceof HoldQueue || waitedMs >= MAX_UNCONFIRMED_MS) return thrown;
    return new Snooze(Math.min(Math.max(waitedMs, this.#confirmAfterMs) / 3, LONGEST_POLL_MS));
  }
}

/**
 * Whether a violation affects the whole request. Google also reports errors of the account or the conversion action on
 * single events, in their `destination_references` field.
 */
function concernsAll(violation: Violation): boolean {
  const { kind, index } = violation;
  if (kind === 'transient') return index === undefined;
  return kind === 'newAction' || kind === 'quota' || (isSetUp(kind) && !isAmbiguous(violation));
}

/** Whether a `NOT_FOUND` violation could mean either a missing conversion action or an unknown click. */
function isAmbiguous({ kind, reason, index }: Violation): boolean {
  return kind === 'actionSetUp' && reason === 'NOT_FOUND' && index !== undefined;
}

function receiptOf({ job }: Row<Conversion>): Receipt {
  return job.state as Receipt;
}

function toEvent(conversion: Conversion): object {
  const { gclid, gbraid, wbraid } = conversion;
  const userIdentifiers = userIdentifiersOf(conversion, 'emailAddress', 'phoneNumber');
  return {
    transactionId: conversion.transactionId,
    eventTimestamp: conversion.time.toISOString(),
    eventSource: conversion.source ?? 'WEB',
    adIdentifiers: { gclid, gbraid, wbraid },
    conversionValue: conversion.value,
    currency: conversion.currency,
    userData: userIdentifiers && { userIdentifiers },
    consent: wordsOfConsent(conversion, 'CONSENT_GRANTED', 'CONSENT_DENIED'),
  };
}
