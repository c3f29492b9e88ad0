import { LRUCache } from 'lru-cache';
import type { AttemptNotes } from '../jobs/job-view.ts';
import { cleanText } from '../text/clean-text.ts';
import { maskStep } from './cause.ts';
import { type Complaint, complaintsInJson } from './json-complaints.ts';
import { maskEchoes } from './mask-echoes.ts';
import { maskMessage } from './mask-message.ts';

export type Reply = NonNullable<AttemptNotes['response']>;

/** A vendor's reply is about a whole batch, and each job's error has that job's own reason already. */
export const BATCH_VENDORS: readonly string[] = ['google_ads', 'meta', 'ga4'];

const LONGEST = 300;
const MOST_COMPLAINTS = 3;

/** What follows these words is an id, even if it has only letters. */
const LABELLED_ID =
  /\b((?:request|trace|correlation|ray|incident|error|support)[ _-]?id|ref(?:erence)?)( ?[:=#] ?)[^\s),;]+/gi;
/** A key of which the receiver shows only the ends, as in `sk_live_****abcd`, or hexadecimal groups joined by colons. */
const OTHER_IDS = /[\w-]{0,40}\*{3,}\w*|\b[\dA-F]{3,10}(?::[\dA-F]{3,10}){2,}\b/g;

const ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", nbsp: ' ' };

/** In an outage, many replies have the same text. */
const maskedTexts = new LRUCache<string, string>({ max: 500, memoMethod: (text) => maskText(text) });

/**
 * The reason that a receiver's reply gives for a failure, masked so that it is the same for every job with that fault.
 * Null if the reply gives none.
 */
export function replyReason({ status, body }: Reply, payloadText: string): string | null {
  const mask = (text: string): string => maskedTexts.memo(maskEchoes(firstLine(text), payloadText));
  const reasons = complaintsIn(body.trim(), status >= 200 && status <= 299).map((one) => describe(one, mask));
  // A validator may list its complaints in any order, and once for each element of a list.
  const reason = [...new Set(reasons)].filter(Boolean).sort().slice(0, MOST_COMPLAINTS).join('; ');
  return reason === '' ? null : cleanText(reason, LONGEST);
}

function complaintsIn(body: string, isSuccess: boolean): Complaint[] {
  // Some APIs, such as Slack's and those of GraphQL, report errors in JSON with the status 200.
  if (/^(\{\s*["}]|\[\s*["{[\]]|".*"$)/.test(body)) return complaintsInJson(body, isSuccess);
  // Bytes that are not text have been stored as U+FFFD.
  if (isSuccess || /\ufffd.*\ufffd.*\ufffd/s.test(body.slice(0, 40))) return [];
  return [/^<[!?a-z]/i.test(body) ? complaintInMarkup(body) : { texts: [body] }];
}

function complaintInMarkup(body: string): Complaint {
  const element = (names: string): string | undefined => {
    const inside = new RegExp(`<((?:\\w+:)?(?:${names}))(?:\\s[^<>]*)?>(.*?)</\\1>`, 'is').exec(body)?.[2];
    return (inside && textOfMarkup(inside)) || undefined;
  };
  if (!/<(!doctype html|html|head|body|title|h1)\b/i.test(body)) {
    const text = element('message|errormessage|faultstring|text|description') ?? element('error|p');
    return { texts: text ? [text] : [], code: element('code|errorcode') };
  }
  // Cloudflare starts the title with the site's name. Express gives all its pages the title "Error".
  const title = element('title')?.replace(/^[\w.-]*\.[a-z]+ \| /, '');
  const text = title === undefined || title === 'Error' ? (element('h1|pre') ?? title) : title;
  return { texts: text ? [text] : [] };
}

function textOfMarkup(markup: string): string {
  return markup
    .replace(/<br\b.*|<!\[CDATA\[|\]\]>|<[^<>]*>/gis, '')
    .replace(/&#(x[\da-f]{1,4}|\d{1,4});/gi, (_, code: string) => String.fromCharCode(Number(`0${code}`)))
    .replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (entity, name: string) => ENTITIES[name] ?? entity)
    .trim();
}

/** A line that ends in a colon only introduces the next, so that one is read too. */
function firstLine(text: string): string {
  const [first = '', second = ''] = text.trim().split(/\s*[\r\n]\s*/, 2);
  return first.endsWith(':') ? `${first} ${second}`.trim() : first;
}

function maskText(text: string): string {
  const masked = maskMessage(text.replace(LABELLED_ID, '$1$2<id>').replace(OTHER_IDS, '<id>'));
  return masked.replace(/(<n> (?:more )?(?:second|minute|hour|error|validation error))\b/g, '$1s');
}

function describe({ field, texts, code }: Complaint, mask: (text: string) => string): string {
  const distinct = [...new Set(texts.map(mask))];
  // Leave out a text that another repeats, and one that had only variable parts.
  const parts = distinct.filter(
    (text) =>
      /\p{L}/u.test(text.replace(/<\w+>/g, '')) && !distinct.some((other) => other !== text && other.includes(text)),
  );
  const message = parts.map((text, index) => (index < parts.length - 1 ? text.replace(/\.$/, '') : text)).join(': ');
  // Masking changes a code only if it is really an id.
  const isCode = code !== undefined && maskedTexts.memo(`code ${code}`) === `code ${code}`;
  const label = isCode && !message.includes(code) ? code : '';
  const said = message && label ? `${message} (${label})` : message || label;
  if (field === undefined || said === '') return said;
  return `${field.includes('@') ? mask(field) : maskStep(field)}: ${said}`;
}
