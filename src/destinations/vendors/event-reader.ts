import { z } from 'zod';
import type { SourceEvent } from '../../core/destinations/vendor-options.ts';
import type { Job } from '../../core/jobs/job.ts';
import { jsonSourceAt } from '../../core/text/json-source.ts';
import { permanentError } from '../faults.ts';

/** What a person has agreed to. Undefined where the event does not say. */
interface Consent {
  readonly adUserData?: boolean;
  readonly adPersonalization?: boolean;
}

const isoTime = z.union([z.iso.datetime({ offset: true, local: true }), z.iso.date()]);
const spellings = new Map<string, readonly (readonly string[])[]>();

/** Reads a job's payload as an event in Segment's format. Paths are written in snake_case, and find camelCase too. */
export class EventReader {
  readonly source: SourceEvent;
  readonly #job: Job;

  constructor(job: Job) {
    if (!isRecord(job.payload))
      throw permanentError('INVALID_EVENT', 'The payload is not an event: it must be a JSON object');
    this.source = job.payload;
    this.#job = job;
  }

  get type(): string {
    return this.text('type') ?? 'track';
  }

  /** The name of a track event. */
  get name(): string | undefined {
    return this.type === 'track' ? this.text('event') : undefined;
  }

  /** The event's id for the vendor. It is the same on every attempt. */
  get id(): string {
    return this.text('message_id') ?? this.#job.deliveryId;
  }

  /** When its job was added, in epoch milliseconds. */
  get arrival(): number {
    return this.#job.createdAt.getTime();
  }

  /**
   * The event's time in epoch milliseconds. It is never later than `arrival`, because the sender's clock may be fast
   * and vendors refuse times in the future.
   */
  get time(): number {
    const { arrival } = this;
    const written = this.text('timestamp', 'original_timestamp')?.replace(' ', 'T');
    if (written === undefined) return arrival;
    const zoned = written.replace(/(T.*[+-]\d\d)(\d\d)$/, '$1:$2');
    if (!isoTime.safeParse(zoned).success)
      throw permanentError('INVALID_EVENT', 'The timestamp is not an ISO 8601 time, such as 2027-01-02T09:30:00Z');
    // Read a time without a zone as UTC. `Date.parse` would use the host's time zone.
    return Math.min(Date.parse(/T[\d:.]+$/.test(zoned) ? `${zoned}Z` : zoned), arrival);
  }

  get orderId(): string | undefined {
    return this.text('properties.order_id', 'properties.transaction_id');
  }

  get value(): number | undefined {
    return this.number('properties.value', 'properties.revenue', 'properties.total');
  }

  get pageUrl(): string | undefined {
    return this.text('context.page.url', ...(this.type === 'page' ? ['properties.url'] : []));
  }

  /** The paths of the event's products: those in its list, or the one that its properties describe. */
  get products(): string[] {
    const products = this.source.properties?.products;
    if (Array.isArray(products)) return products.map((_, index) => `properties.products.${index}`);
    return this.text('properties.product_id', 'properties.sku') === undefined ? [] : ['properties'];
  }

  /** The currency of its value and prices. Segment's specification takes them for US dollars if it names none. */
  currency(byDefault = 'USD'): string | undefined {
    const given = this.text('properties.currency')?.toUpperCase();
    if (given) return given;
    const hasPrice = (product: string): boolean => this.text(`${product}.price`) !== undefined;
    return this.value !== undefined || this.products.some(hasPrice) ? byDefault : undefined;
  }

  /** The event's name in a table of names, if it is there. */
  lookUp(table: Readonly<Record<string, string>> = {}): string | undefined {
    const { name } = this;
    return name !== undefined && Object.hasOwn(table, name) ? table[name] : undefined;
  }

  /** The first of the paths that holds text or a number. */
  text(...paths: string[]): string | undefined {
    for (const path of paths) {
      const { value, keys } = this.#find(path);
      if (typeof value === 'string' && value.trim() !== '') return value.trim();
      if (typeof value !== 'number') continue;
      // Parsing rounds very large numbers, such as 64-bit ids, so take their digits from the payload's text.
      const exact = Math.abs(value) > Number.MAX_SAFE_INTEGER ? jsonSourceAt(this.#job.payloadText, keys) : undefined;
      return exact ?? String(value);
    }
    return undefined;
  }

  /**
   * Finds the original digits of a large number that parsing has rounded. Returns undefined unless exactly one number
   * in the payload rounds to this value.
   */
  exactDigits(rounded: number): string | undefined {
    const written = new Set(this.#job.payloadText.match(/\d{16,}/g)?.filter((digits) => Number(digits) === rounded));
    return written.size === 1 ? [...written][0] : undefined;
  }

  /** Reads a number. Text that is not a number gives NaN, so that the validation of the mapped event refuses it. */
  number(...paths: string[]): number | undefined {
    const text = this.text(...paths);
    return text === undefined ? undefined : Number(text);
  }

  /** Reads the first of these traits that the event has. A trait is a fact about the person, such as a name. */
  trait(...names: string[]): string | undefined {
    return this.text(...names.flatMap((name) => [`context.traits.${name}`, `traits.${name}`]));
  }

  /** Reads the person's email or phone from the traits, or else from the properties, where some senders put it. */
  contact(name: 'email' | 'phone'): string | undefined {
    return this.trait(name) ?? this.text(`properties.${name}`);
  }

  /** An advertising click's id, from the event or else from the address of its page. */
  clickId(name: string): string | undefined {
    const given = this.text(`properties.${name}`, `context.${name}`, `context.campaign.${name}`) ?? this.trait(name);
    const url = given === undefined ? this.pageUrl : undefined;
    return url?.includes(name) && URL.canParse(url) ? new URL(url).searchParams.get(name) || undefined : given;
  }

  consent(category = 'Advertising'): Consent {
    const preferences = this.#find('context.consent.category_preferences').value;
    // Compare category names without regard to case, so that a refusal is never missed.
    const answers = Object.entries(isRecord(preferences) ? preferences : {})
      .filter(([name]) => name.toLowerCase() === category.toLowerCase())
      .map(([, answer]) => agreement(answer));
    const general = answers.includes(false) ? false : answers.find(Boolean);
    return {
      adUserData: agreement(this.#find('context.consent.ad_user_data').value) ?? general,
      adPersonalization: agreement(this.#find('context.consent.ad_personalization').value) ?? general,
    };
  }

  #find(path: string): { value: unknown; keys: string[] } {
    let value: unknown = this.source;
    const keys: string[] = [];
    for (const forms of spellingsOf(path)) {
      if (typeof value !== 'object' || value === null) return { value: undefined, keys };
      const parent = value as Record<string, unknown>;
      const key = forms.find((form) => (parent[form] ?? null) !== null);
      if (key === undefined) return { value: undefined, keys };
      keys.push(key);
      value = parent[key];
    }
    return { value, keys };
  }
}

/** Consent in a vendor's words. Undefined if the event says nothing, which leaves it to the account's settings. */
export function wordsOfConsent<Word extends string>(
  { adUserData, adPersonalization }: Consent,
  yes: Word,
  no: Word,
): { adUserData?: Word; adPersonalization?: Word } | undefined {
  if ((adUserData ?? adPersonalization) === undefined) return undefined;
  const word = (agreed?: boolean): Word | undefined => (agreed === undefined ? undefined : agreed ? yes : no);
  return { adUserData: word(adUserData), adPersonalization: word(adPersonalization) };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function spellingsOf(path: string): readonly (readonly string[])[] {
  let forms = spellings.get(path);
  if (forms) return forms;
  forms = path.split('.').map((key) => [key, key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())]);
  // Do not cache paths with large list indexes, because the cache could then grow without limit.
  if (!/\d\d/.test(path)) spellings.set(path, forms);
  return forms;
}

/** An answer that is not a clear yes counts as a no. */
function agreement(value: unknown): boolean | undefined {
  const answer = String(value ?? '').toLowerCase();
  return /^$|unspecified|unknown/.test(answer) ? undefined : /^(true|(consent_)?granted)$/.test(answer);
}
