import { PERSONAL_FILTERS } from '../access/personal-values.ts';
import { parseCondition } from '../dlq/parse-condition.ts';
import { errorLine } from '../notifications/notices.ts';
import type { EraseFilter } from './erase-request.ts';

/** The text that replaces an erased value. */
export const ERASED = '[erased]';

/** The filter as an erasure's own audit record shows it. */
export function withoutPersonalValues(filter: EraseFilter): object {
  return Object.fromEntries(
    Object.entries(filter)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, PERSONAL_FILTERS.includes(name) ? ERASED : value]),
  );
}

/** The values by which one erasure recognises the person in texts that outlive jobs, such as audit filters. */
export class ErasedValues {
  /** The values that the filter names. */
  readonly terms: readonly string[];
  readonly #pattern: RegExp | null;
  readonly #identifiers = new Set<string>();
  readonly #errorLines = new Set<string>();

  constructor(filter: EraseFilter) {
    this.terms = termsOf(filter);
    // A term counts only as a whole word, so that erasing `42` leaves `1420`, and `ann@shop` leaves `jo.ann@shop`.
    const forms = this.terms.flatMap((term) => [term, JSON.stringify(term).slice(1, -1), encodeURIComponent(term)]);
    const anyForm = forms.map((form) => form.replace(/[$()*+./?[\\\]^{|}]/g, '\\$&')).join('|');
    this.#pattern = anyForm ? new RegExp(`(?<![\\p{L}\\p{N}]\\.?)(?:${anyForm})(?![\\p{L}\\p{N}])`, 'iu') : null;
  }

  /** Adds a search key or the order key of an erased job. */
  addIdentifier(value: string): void {
    this.#identifiers.add(value);
  }

  /** Adds an error that no job has any more. */
  addError(message: string): void {
    this.#errorLines.add(errorLine(message));
  }

  /** Whether the text contains a value that the filter names. */
  isMentionedIn(text: string): boolean {
    return this.#pattern?.test(text) ?? false;
  }

  /** Whether a filter's value, or the value in a condition, names the person. */
  isNamedBy(value: string): boolean {
    const compared = value.slice(value.indexOf('=') + 1);
    return this.isMentionedIn(value) || this.#identifiers.has(value) || this.#identifiers.has(compared);
  }

  /** Whether an error's message, or a notification's line, came from an erased job. */
  isQuotedIn(text: string): boolean {
    // A notification may add the error's code after its message.
    const forms = [errorLine(text), text, text.replace(/ \([^()]*\)$/, '')];
    return this.isMentionedIn(text) || forms.some((form) => this.#errorLines.has(form));
  }

  /** A stored filter without the values that name the person. */
  eraseFromFilter(json: string): string {
    const erase = (value: unknown): unknown =>
      Array.isArray(value) ? value.map(erase) : this.isNamedBy(String(value)) ? ERASED : value;
    const fields = Object.entries(JSON.parse(json));
    return JSON.stringify(
      Object.fromEntries(fields.map(([name, value]) => [name, PERSONAL_FILTERS.includes(name) ? erase(value) : value])),
    );
  }
}

/** A group or an order key is taken for the person only if nothing more exact is given. It may be a whole tenant. */
function termsOf({ q, where = [], text, orderKey, group }: EraseFilter): string[] {
  const compared = where
    .map(parseCondition)
    .flatMap((condition) => (condition.operator === '=' || condition.operator === '~' ? [condition.value] : []));
  const terms = [q, ...compared, text].filter((term): term is string => Boolean(term));
  const placement = orderKey ?? group;
  return terms.length > 0 || placement === undefined ? terms : [placement];
}
