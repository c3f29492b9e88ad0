import { type JobExtras, readExtras } from '../jobs/job-extras.ts';
import { isJsonBody, type StoredBody } from './body.ts';
import { headersFromJson, headersToJson, type JsonHeaders, type MessageHeaders } from './headers.ts';

/** Where a message was before it came to Reprise. */
export interface MessageOrigin {
  /** Such as `rabbitmq`, `kafka` or `stripe`. */
  readonly system: string;
  /** The queue or topic in that system. */
  readonly queue?: string | undefined;
  /** What that system knows about the message, apart from its headers. */
  readonly properties?: MessageHeaders | undefined;
}

/** What a message has beside its body. */
export interface MessageMetadata {
  headers?: MessageHeaders | undefined;
  /** The body's media type. */
  contentType?: string | undefined;
  origin?: MessageOrigin | undefined;
}

/** A message's exact bytes, with its metadata. */
export interface Message extends MessageMetadata {
  body: Uint8Array;
}

/** `MessageMetadata` as JSON holds it. */
export interface JsonMetadata {
  readonly headers?: JsonHeaders | undefined;
  readonly contentType?: string | undefined;
  readonly origin?: { system: string; queue?: string | undefined; properties?: JsonHeaders | undefined } | undefined;
}

/** The text for `JobExtras.message`, or undefined if there is no metadata. */
export function encodeMetadata({ headers, contentType, origin }: MessageMetadata): string | undefined {
  if (headers === undefined && contentType === undefined && origin === undefined) return undefined;
  return JSON.stringify({
    headers: headers && headersToJson(headers),
    contentType,
    origin: origin && {
      system: origin.system,
      queue: origin.queue,
      properties: origin.properties && headersToJson(origin.properties),
    },
  } satisfies JsonMetadata);
}

export function readJsonMetadata({ message }: JobExtras): JsonMetadata {
  return message === undefined ? {} : JSON.parse(message);
}

/** The same, with the content type of the latest body. An edit replaces any other body with JSON. */
export function readLatestMetadata(extras: JobExtras): JsonMetadata {
  const metadata = readJsonMetadata(extras);
  return extras.revision && !isJsonBody(extras) ? { ...metadata, contentType: 'application/json' } : metadata;
}

export function metadataFromJson({ headers, contentType, origin }: JsonMetadata): MessageMetadata {
  return {
    headers: headers && headersFromJson(headers),
    contentType,
    origin: origin && { ...origin, properties: origin.properties && headersFromJson(origin.properties) },
  };
}

/** The metadata of a stored job. */
export function readMetadata(extras: string | null): MessageMetadata {
  return metadataFromJson(readLatestMetadata(readExtras(extras)));
}

/** The latest body of a stored job. An edit always gives JSON, so only the first revision can have an encoding. */
export function storedBodyOf({ payload, extras }: { payload: string; extras: string | null }): StoredBody {
  const { revision, encoding } = readExtras(extras);
  return { payload, encoding: revision ? undefined : encoding };
}
