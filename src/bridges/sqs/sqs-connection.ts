import type { Message } from '@aws-sdk/client-sqs';
import type { Outgoing, PresumedOutcomes, Received, Sent, TargetState } from '../../core/bridges/bridge.ts';
import type { SqsOptions } from '../../core/bridges/sqs-options.ts';
import { groupBy } from '../../core/group-by.ts';
import { HoldQueue } from '../../core/jobs/handler-signals.ts';
import { isInAws, urlOfArn } from './queue-url.ts';
import { sendEntries } from './send-entries.ts';
import { MESSAGES_IN_A_REQUEST, type SqsApi } from './sqs-api.ts';
import { deadLetterOf, entryOf, type SqsEntry } from './sqs-messages.ts';
import { lengthOf, targetStateOf } from './target-state.ts';

const LONG_POLL_SECONDS = 20;
const MOST_RECEIVES_AT_ONCE = 16;

/** How long a received dead letter is hidden. After a crash it waits this long, so a long setting is not followed. */
const VISIBILITY_SECONDS = { least: 2, most: 60 };

/** How old a queue's counts may be. AWS documents a minute, and an emulator's are exact. */
const COUNT_LAG_MS = { aws: 60_000, emulator: 2000 };

const NO_TARGET =
  'SQS names no source queue for the message. Set sqs.replayTo to the URL of the queue that should get it';

/** Receives from one dead-letter queue, and sends to its source queues. */
export class SqsConnection implements PresumedOutcomes {
  readonly #api: SqsApi;
  readonly #options: SqsOptions<number>;
  readonly #undeleted: Set<readonly Message[]>;
  #visibilitySeconds = VISIBILITY_SECONDS.most;
  #receivesAtOnce = 1;

  /** `undeleted` holds the batches that are stored and not yet deleted. It outlasts a connection. */
  constructor(api: SqsApi, options: SqsOptions<number>, undeleted: Set<readonly Message[]>) {
    this.#api = api;
    this.#options = options;
    this.#undeleted = undeleted;
  }

  async open(): Promise<void> {
    const { VisibilityTimeout } = await this.#api.attributesOf(this.#options.deadLetters);
    const { least, most } = VISIBILITY_SECONDS;
    this.#visibilitySeconds = Math.min(Math.max(Number(VisibilityTimeout ?? most), least), most);
    // Without this, a role that may not delete would reconnect each time and never be shown as down.
    await this.#deleteStored();
  }

  async receive(): Promise<Received> {
    const waitSeconds = this.#receivesAtOnce === 1 ? LONG_POLL_SECONDS : 0;
    const receives = Array.from({ length: this.#receivesAtOnce }, () =>
      this.#api.receive(this.#options.deadLetters, waitSeconds, this.#visibilitySeconds),
    );
    const batches = await Promise.all(receives);
    const messages = batches.flat();
    // Each request costs money, so several are made at once only while they come back at least half full.
    const isBusy = messages.length * 2 >= batches.length * MESSAGES_IN_A_REQUEST;
    this.#receivesAtOnce = isBusy ? Math.min(batches.length * 2, MOST_RECEIVES_AT_ONCE) : 1;
    const sources = await this.#sourcesOf(messages.map(({ Attributes }) => Attributes?.DeadLetterQueueSourceArn));
    return {
      letters: messages.map((message, index) => deadLetterOf(message, sources[index])),
      acknowledge: () => {
        for (const batch of batches) if (batch.length > 0) this.#undeleted.add(batch);
        return this.#deleteStored();
      },
    };
  }

  async send(messages: readonly Outgoing[]): Promise<(Sent | Error)[]> {
    const arns = messages.map(({ job }) => job.origin?.properties?.DeadLetterQueueSourceArn);
    const sources = await this.#sourcesOf(arns).catch((cause: unknown) => {
      throw new HoldQueue('SQS did not list the source queues', { cause });
    });
    const results: (Sent | Error)[] = [];
    const sendable: { index: number; target: string; entry: SqsEntry }[] = [];
    for (const [index, message] of messages.entries()) {
      const target = sources[index] ?? this.#options.replayTo;
      try {
        if (target === undefined) throw new Error(NO_TARGET);
        sendable.push({ index, target, entry: entryOf(message, target) });
      } catch (error) {
        results[index] = error as Error;
      }
    }
    const sends = [...groupBy(sendable, ({ target }) => target)].map(async ([target, own]) => {
      const entries = own.map(({ entry }) => entry);
      const sent = await sendEntries(this.#api, target, entries);
      for (const [position, { index }] of own.entries()) results[index] = sent[position] as Sent | Error;
    });
    await Promise.all(sends);
    return results;
  }

  async inspect(target: string): Promise<TargetState> {
    const state = targetStateOf(
      await this.#api.attributesOf(target),
      COUNT_LAG_MS[isInAws(target) ? 'aws' : 'emulator'],
    );
    return { ...state, settleMs: this.#options.settle ?? state.settleMs };
  }

  async countWaiting(): Promise<number> {
    return lengthOf(await this.#api.attributesOf(this.#options.deadLetters));
  }

  async close(): Promise<void> {
    this.#api.close();
  }

  async #deleteStored(): Promise<void> {
    const deletes = [...this.#undeleted].map(async (batch) => {
      await this.#api.delete(this.#options.deadLetters, batch);
      this.#undeleted.delete(batch);
    });
    await Promise.all(deletes);
  }

  /**
   * The URL for each source queue's ARN. In AWS, a message without one was never in a source queue. An emulator may
   * leave it out, so there the only source queue is used, unless `replayTo` says otherwise.
   */
  async #sourcesOf(arns: readonly unknown[]): Promise<(string | undefined)[]> {
    const { deadLetters, replayTo } = this.#options;
    const urls = arns.map((arn) => urlOfArn(arn, deadLetters));
    if (replayTo !== undefined || isInAws(deadLetters) || !urls.includes(undefined)) return urls;
    const [only, other] = await this.#api.sourcesOf(deadLetters);
    return other === undefined ? urls.map((url) => url ?? only) : urls;
  }
}
