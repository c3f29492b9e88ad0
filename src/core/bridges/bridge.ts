import { z } from 'zod';
import { batchSizeSchema, concurrencySchema } from '../destinations/destination.ts';
import type { Job } from '../jobs/job.ts';
import type { Message } from '../messages/message.ts';
import { nameSchema } from '../name.ts';
import { functionSchema } from '../validate.ts';

/** Takes in another system's dead letters, and sends their replays back. Making one must open no connection. */
export interface Bridge {
  /** The other system, such as `rabbitmq`. It is the queue's kind, and its `vendor` unless the queue names one. */
  readonly kind: string;
  /** Where the dead letters are read from, as the panel shows it. It must hold no secret. */
  readonly source: string;
  /** Values to mask wherever an error or a log line holds them. */
  readonly secrets?: readonly string[] | undefined;
  /** The most messages in one call of `send`. Default 100. */
  readonly batchSize?: number | undefined;
  /** Calls of `send` at once in one process, unless the queue says otherwise. Default 2. */
  readonly concurrency?: number | undefined;
  /** Called when a process declares the queue and will run it. It throws if the bridge can never work in this process. */
  open?(): void;
  /**
   * Connects, and rejects with the reason if it cannot. Reprise then holds the queue, and calls it again until it works.
   * `cursor` is the one that was stored with the latest dead letters, if any.
   */
  connect(stored: { readonly cursor: string | null }): Promise<BridgeConnection>;
}

/** One connection to the other system. It has `inspect` if only failures can be seen there, and otherwise `outcomesOf`. */
export type BridgeConnection = SourceAndDestination & (PresumedOutcomes | KnownOutcomes);

interface SourceAndDestination {
  /**
   * How many results of `receive` may be stored at once. Default 1. They are acknowledged in order, but may be stored in
   * any order, so a source with a cursor must leave this out.
   */
  readonly batchesAtOnce?: number | undefined;
  /**
   * Waits for the next dead letters, and rejects if the connection is lost. Unless `batchesAtOnce` allows more, it is
   * called again only after they have been stored and acknowledged, however long that takes.
   */
  receive(): Promise<Received>;
  /**
   * Sends each message to the queue that it died in, and waits for the system to confirm. It returns an item for each, in
   * their order. An `Error` fails that attempt, and throwing fails them all. A `HoldQueue` means that the connection was
   * lost: the message is sent again later, and uses no attempt.
   */
  send(messages: readonly Outgoing[]): Promise<readonly (Sent | Error)[]>;
  /** Frees the connection. Dead letters that were not acknowledged must stay in the other system. */
  close(): Promise<void>;
}

/** For a system in which a message is presumed to have succeeded once it has stayed away for long enough. */
export interface PresumedOutcomes {
  /** Reads the state of a queue that messages were sent to. */
  inspect(target: string): Promise<TargetState>;
  /** How many dead letters wait to be received. Nothing is presumed while there are any, as one may be a return. */
  countWaiting(): Promise<number>;
}

/** For a system that can say how a message ended. */
export interface KnownOutcomes {
  /**
   * Gives an outcome for each id that `send` returned. `presumed` is for a message that is gone without a record. One
   * that has failed again is `waiting` if `receive` will bring it, and otherwise an `Error`.
   */
  outcomesOf(ids: readonly string[]): Promise<readonly SentOutcome[]>;
}

/** What has become of a message that was sent. */
export type SentOutcome = 'waiting' | 'succeeded' | 'presumed' | Error;

/** The result of one call of `receive`. */
export interface Received {
  readonly letters: readonly DeadLetter[];
  /** Where to go on from. It is stored with the letters. */
  readonly cursor?: string | undefined;
  /** Called once the letters are synced to disk. */
  acknowledge?(): unknown;
}

/** A message that has failed in the other system. */
export interface DeadLetter extends Message {
  /** Why it failed, as well as the metadata can say. */
  readonly error: { readonly message: string; readonly code?: string | undefined; readonly stack?: string | undefined };
  /** Default: now. */
  readonly failedAt?: Date | undefined;
  /** The same each time that this one failure is received, and different for any other. Without it, no repeat is dropped. */
  readonly key?: string | undefined;
  /** True if the system is sure that it has never delivered this before. It is then kept, even if its key is known. */
  readonly isFirstDelivery?: boolean | undefined;
  /** The system's unique id for the message. It is a return if `send` gave this id, or an entry came in with it. */
  readonly id?: string | undefined;
  /** The `mark` that the message carries, for a system whose messages have no unique id. */
  readonly mark?: string | undefined;
}

/** A message to send back. */
export interface Outgoing {
  /** It has the `body`, with any edit, and the `headers`, `contentType` and `origin` that the dead letter had. */
  readonly job: Job;
  /** Different for each attempt. A dead letter that carries it, and has the same body, is a return of this job. */
  readonly mark: string;
}

/** A message that the other system has confirmed. */
export interface Sent {
  /** The queue that it is in now. */
  readonly target: string;
  /** The system's unique id for it. It is needed for `outcomesOf`, and if the message does not carry its mark. */
  readonly id?: string | undefined;
}

/** The state of a queue that messages were sent to. */
export interface TargetState {
  /** Whether anything is taking messages from it. */
  readonly consumed: boolean;
  /** How many messages wait in it. */
  readonly backlog: number;
  /** How long a message must stay away, once the backlog ahead of it is gone, to be presumed a success. */
  readonly settleMs: number;
}

const shapeSchema = z.object({
  kind: nameSchema,
  source: z.string().min(1),
  secrets: z.array(z.string()).optional(),
  batchSize: batchSizeSchema.optional(),
  concurrency: concurrencySchema.optional(),
  open: functionSchema().optional(),
  connect: functionSchema(),
});

/** The schema returns the original object and not a copy, because the object's methods may use `this`. */
export const bridgeSchema: z.ZodType<Bridge> = z.custom<Bridge>().superRefine((value, context) => {
  for (const issue of shapeSchema.safeParse(value).error?.issues ?? []) context.addIssue({ ...issue });
});
