/** The text that replaces a card number. */
export const CARD_MASK = '[card number]';

/** The prefixes and lengths that the card networks issue. No network starts with 1, as timestamps do. */
const ISSUED = new RegExp(
  [
    /4\d{15}(?:\d{3})?/, // Visa
    /(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}/, // Mastercard
    /3[47]\d{13}/, // American Express
    /3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?/, // Diners Club
    /35(?:2[89]|[3-8]\d)\d{12}/, // JCB
    /(?:6011|64[4-9]\d|6[25]\d\d)\d{12}(?:\d{3})?/, // Discover and UnionPay
    /(?:5[06-8]|6[037])\d{14}/, // Maestro, RuPay and Elo
    /220[0-4]\d{12}/, // Mir
  ]
    .map(({ source }) => `^${source}$`)
    .join('|'),
);

/** Digits that are written together, or in the groups that cards have, with the same separator between all groups. */
const CANDIDATE = /[2-6]\d{3}(?:\d{10,15}|([ .+\u00a0-]|%20)(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3}(?!\d))?|\d{6}\1\d{4,5}))/g;

/** What shows that the digits are part of a longer number, a fraction or a hexadecimal id. */
const CONTINUES_BEFORE = /\d(?:\.|[a-f]{0,4})$/i;
const CONTINUES_AFTER = /^[a-f]{0,4}\d/i;
/** An escape of a URL or of JSON may end in a digit too. */
const ESCAPE_BEFORE = /(?:%[\da-f]{2}|\\u[\da-f]{4})$/i;
const CONTEXT_LENGTH = 6;

/** Masks each number that has a card network's prefix and length, and a valid check digit. */
export function maskCardNumbers(text: string): string {
  let masked = '';
  let copiedTo = 0;
  CANDIDATE.lastIndex = 0;
  for (let match = CANDIDATE.exec(text); match; match = CANDIDATE.exec(text)) {
    const length = cardLengthOf(match);
    // A card number may start inside a candidate that is none, such as after a year.
    CANDIDATE.lastIndex = match.index + (length || 1);
    if (length === 0) continue;
    masked += text.slice(copiedTo, match.index) + CARD_MASK;
    copiedTo = CANDIDATE.lastIndex;
  }
  return copiedTo === 0 ? text : masked + text.slice(copiedTo);
}

/** The length of the card number that a candidate starts with, or 0. */
function cardLengthOf({ 0: candidate, 1: separator, index, input }: RegExpExecArray): number {
  const before = input.slice(Math.max(0, index - CONTEXT_LENGTH), index);
  if (CONTINUES_BEFORE.test(before) && !ESCAPE_BEFORE.test(before)) return 0;
  const end = index + candidate.length;
  if (CONTINUES_AFTER.test(input.slice(end, end + CONTEXT_LENGTH))) return 0;
  const groups = separator === undefined ? [candidate] : candidate.split(separator);
  if (isCardNumber(groups.join(''))) return candidate.length;
  // A fifth group may be the security code.
  const firstFour = groups.slice(0, 4);
  return groups.length === 5 && isCardNumber(firstFour.join('')) ? firstFour.join(separator).length : 0;
}

function isCardNumber(digits: string): boolean {
  return ISSUED.test(digits) && passesLuhnCheck(digits);
}

function passesLuhnCheck(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const value = Number(digits[digits.length - 1 - place]) * (1 + (place % 2));
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}

interface NoteTexts {
  readonly steps?: readonly { readonly name: string }[];
  readonly logs?: readonly { readonly message: string }[];
  readonly response?: { readonly body: string } | null;
}

/** An attempt's notes with the card numbers in its steps, log and response masked. The result stays as it is. */
export function maskCardsInNotes<Notes extends NoteTexts>(notes: Notes): Notes {
  const { steps, logs, response } = notes;
  return {
    ...notes,
    ...(steps && { steps: steps.map((step) => ({ ...step, name: maskCardNumbers(step.name) })) }),
    ...(logs && { logs: logs.map((line) => ({ ...line, message: maskCardNumbers(line.message) })) }),
    ...(response && { response: { ...response, body: maskCardNumbers(response.body) } }),
  };
}
