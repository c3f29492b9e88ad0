import { z } from 'zod';
import type { GoogleAdsOptions } from '../../../core/google-ads-options.ts';
import { HoldQueue, Snooze } from '../../../core/handler-signals.ts';
import { hold, refusal, setback } from '../../faults.ts';
import { faultOfStatus, type VendorReply } from '../call-vendor.ts';
import { wordsOfConsent } from '../event-reader.ts';
import { groupRows, partOf, progressOf, type Row, type Shipment, settleAll } from '../shipment.ts';
import { type Conversion, userIdentifiersOf } from './conversion.ts';
import type { GoogleClient } from './google-client.ts';
import { isDuplicate, judgeReason } from './judge-reason.ts';
import { readRequestStatus } from './request-status.ts';

const BASE_URL = 'https://datamanager.googleapis.com';
const CONFIRM_AFTER_MS = 1_800_000;
const LONGEST_POLL_MS = 3_600_000;

/** How long a request may go unconfirmed before its attempt fails. The TTL does not end a wait that has a state. */
const PATIENCE_MS = 86_400_000;

/** A request with mixed outcomes is resent in this many parts. Each round takes half an hour, and 500 need three. */
const PARTS = 8;

/** A job's snooze state: the request that it went in, and its place there. Each job can go on without the others. */
const receiptSchema = z.object({ requestId: z.string(), sentAt: z.number(), size: z.int(), index: z.int() });
type Receipt = z.infer<typeof receiptSchema>;

const acceptedSchema = z.object({ requestId: z.string().min(1) });
const violationSchema = z.object({
  field: z.string().default(''),
  description: z.string().optional(),
  reason: z.string().default('INVALID_ARGUMENT'),
});
const errorSchema = z.object({
  error: z.object({
    message: z.string().optional(),
    status: z.string().default('INVALID_ARGUMENT'),
    details: z.array(z.object({ fieldViolations: z.array(violationSchema).default([]) })).default([]),
  }),
});

type Rows = readonly Row<Conversion>[];

/** `retryEvery` is the queue's wait between retries, if that is fixed. */
type DataManagerOptions = GoogleAdsOptions<number> & { readonly retryEvery?: number };

/** One batch's way through the Data Manager API: send, wait, ask, and resend in parts until each outcome is known. */
export class DataManager {
  readonly #options: DataManagerOptions;
  readonly #client: GoogleClient;
  readonly #shipment: Shipment;
  readonly #baseUrl: string;
  readonly #confirmAfterMs: number;

  constructor(options: DataManagerOptions, client: GoogleClient, shipment: Shipment) {
    this.#options = options;
    this.#client = client;
    this.#shipment = shipment;
    this.#baseUrl = options.baseUrl ?? BASE_URL;
    this.#confirmAfterMs = options.confirmAfter ?? CONFIRM_AFTER_MS;
  }

  async deliver(rows: Rows): Promise<void> {
    const unsent: Row<Conversion>[] = [];
    const waiting: Row<Conversion>[] = [];
    for (const row of rows) {
      const receipt = receiptSchema.safeParse(progressOf(row)).data;
      const patient = receipt ? { ...row, fail: (thrown: unknown) => row.fail(this.#putOff(receipt, thrown)) } : row;
      (receipt && partOf(row) === undefined ? waiting : unsent).push(patient);
    }
    // Retries and refusals of consent are likely to fail, and would make a request of first attempts a mixed one.
    const alike = groupRows(unsent, ({ job, item }) =>
      [item.conversionActionId, job.attempt > 1, item.adUserData === false].join(),
    );
    await this.#shipment.each(alike, this.#ingest);
    await this.#shipment.each(
      groupRows(waiting, (row) => receiptOf(row).requestId),
      this.#confirm,
    );
  }

  readonly #ingest = async (rows: Rows): Promise<void> => {
    const { customerId, loginCustomerId } = this.#options;
    const account = (accountId: string): object => ({ accountType: 'GOOGLE_ADS', accountId });
    const destination = {
      operatingAccount: account(customerId),
      loginAccount: loginCustomerId && account(loginCustomerId),
      productDestinationId: rows[0]?.item.conversionActionId,
    };
    const body = { destinations: [destination], encoding: 'HEX', events: rows.map(({ item }) => toEvent(item)) };
    const reply = await this.#client.call(this.#shipment, rows, { url: `${this.#baseUrl}/v1/events:ingest`, body });
    const accepted = reply.ok ? acceptedSchema.safeParse(reply.json).data : undefined;
    if (!accepted) return this.#sortOut(rows, reply);
    const sent = { requestId: accepted.requestId, sentAt: this.#shipment.now(), size: rows.length };
    for (const [index, row] of rows.entries())
      row.settle(new Snooze(this.#confirmAfterMs, { state: { ...sent, index } satisfies Receipt }));
  };

  /** Nothing of a refused request was processed, so the rows that are not to blame go again. */
  async #sortOut(rows: Rows, reply: VendorReply): Promise<void> {
    const error = errorSchema.safeParse(reply.json).data?.error;
    if (!error || reply.status !== 400) throw faultOfStatus(this.#shipment.vendor, reply, error?.message);
    const violations = error.details.flatMap(({ fieldViolations }) => fieldViolations);
    const setUp = violations.find(({ field }) => field.startsWith('destinations'));
    if (setUp || error.status === 'FAILED_PRECONDITION') {
      const message = `Google Ads refused the account or the conversion action: ${setUp?.description ?? error.message}`;
      // An action for some events only must not hold up the others.
      const ofSome = rows[0]?.item.conversionActionId !== this.#options.conversionActionId;
      if (setUp && ofSome && /product_?destination/i.test(setUp.field))
        return settleAll(rows, refusal(setUp.reason, message));
      throw hold(setUp?.reason ?? error.status, message);
    }
    const innocent = new Set(rows);
    for (const { field, reason, description } of violations) {
      const row = rows[Number(/\bevents\[(\d+)\]/.exec(field)?.[1])];
      // Among others it may be the duplicate of one of them, which was not recorded either.
      if (isDuplicate(reason) && rows.length > 1) continue;
      if (row && innocent.delete(row)) row.settle(judgeReason(reason, description));
    }
    if (innocent.size < rows.length) return this.#shipment.each([[...innocent]], this.#ingest);
    const said = violations[0]?.description ?? error.message;
    await this.#shipment.halve(rows, refusal(error.status, `Google Ads refused the request: ${said}`), this.#ingest);
  }

  readonly #confirm = async (rows: Rows): Promise<void> => {
    const { requestId, sentAt, size } = receiptOf(rows[0] as Row<Conversion>);
    const url = `${this.#baseUrl}/v1/requestStatus:retrieve?${new URLSearchParams({ requestId })}`;
    const reply = await this.#client.call(this.#shipment, rows, { url });
    const said = errorSchema.safeParse(reply.json).data?.error.message;
    if (reply.status === 400 || reply.status === 404)
      return settleAll(rows, setback('UNCONFIRMED', 'Google Ads has no status for the request, so it is sent again'));
    if (!reply.ok) throw faultOfStatus(this.#shipment.vendor, reply, said);
    const status = readRequestStatus(reply.json, size);
    if (status === 'unfinished') throw setback('UNCONFIRMED', 'Google Ads has not confirmed the request in 24 hours');
    if (status === 'recorded') return settleAll(rows, { requestId });
    if (status !== 'mixed') return settleAll(rows, judgeReason(status.reason, undefined, this.#restOfWait(sentAt)));
    // Google keeps one conversion for each transaction id, so those that it did record are not counted twice.
    const parts = groupRows(rows, (row) => Math.floor((receiptOf(row).index * PARTS) / size));
    await this.#shipment.split(parts, this.#ingest);
  };

  /** The wait for Google's answer is part of the wait between two sendings. */
  #restOfWait(sentAt: number): number | null {
    const { retryEvery } = this.#options;
    return retryEvery === undefined ? null : Math.max(0, sentAt + retryEvery - this.#shipment.now());
  }

  /** Trouble in finding out says nothing of the conversion, so the job keeps its receipt and asks again. */
  #putOff({ sentAt }: Receipt, thrown: unknown): unknown {
    const waitedMs = this.#shipment.now() - sentAt;
    if (thrown instanceof Snooze || thrown instanceof HoldQueue || waitedMs >= PATIENCE_MS) return thrown;
    return new Snooze(Math.min(Math.max(waitedMs, this.#confirmAfterMs) / 3, LONGEST_POLL_MS));
  }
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
