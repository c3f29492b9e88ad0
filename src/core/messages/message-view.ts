import { isCredential } from '../access/credentials.ts';
import { MASK, Redactor } from '../access/redactor.ts';
import type { JobExtras } from '../jobs/job-extras.ts';
import { decodeBody, payloadTextOf, type StoredBody, toBase64 } from './body.ts';
import { type JsonHeaders, tagOf } from './headers.ts';
import { readJsonMetadata, readLatestMetadata } from './message.ts';
import type { MessageView } from './message-fields.ts';

/** It knows no secrets, so it masks only what has the form of a credential. */
const redactor = new Redactor();

/** A stored body as a view has it. */
export function viewOfBody(body: StoredBody): { payloadText: string; bodyBase64?: string } {
  const payloadText = payloadTextOf(body);
  if (body.encoding === undefined) return { payloadText };
  const bodyBase64 = body.encoding === 'base64' ? body.payload.slice(1, -1) : toBase64(decodeBody(body));
  return { payloadText, bodyBase64 };
}

/** A message's metadata as it is stored, for an export. */
export function exactMetadataOf(extras: JobExtras): MessageView {
  const { origin, ...rest } = readJsonMetadata(extras);
  return origin ? { ...rest, messageOrigin: origin } : rest;
}

/** A message's metadata as people see it, with its credentials masked. */
export function shownMetadataOf(extras: JobExtras): MessageView {
  const { headers, contentType, origin } = readLatestMetadata(extras);
  const properties = origin?.properties && { properties: maskHeaders(origin.properties) };
  return {
    ...(headers && { headers: maskHeaders(headers) }),
    ...(contentType !== undefined && { contentType }),
    ...(origin && { messageOrigin: { ...origin, ...properties } }),
  };
}

export function maskHeaders(headers: JsonHeaders): JsonHeaders {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name, isCredential(name, '') ? MASK : maskValue(value)]),
  );
}

function maskValue(value: unknown): unknown {
  if (typeof value === 'string') return redactor.redact(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(maskValue);
  const table = value as JsonHeaders;
  if (tagOf(table) !== '$bytes') return maskHeaders(table);
  const text = Buffer.from(String(table.$bytes), 'base64').toString();
  const masked = redactor.redact(text);
  return masked === text ? value : masked;
}
