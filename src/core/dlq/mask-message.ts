const LONGEST = 300;
const MOST_READ = 3 * LONGEST;

/** Words such as "field" or "column". What follows them is a name and not a value, so it is not masked. */
const BEFORE_NAME =
  /(?:\b(?:field|column(?: named)?|property|reading|setting|constraint|relation|table|parameter|argument|attribute|header|function|method|module|package|variable|option|missing|required|path|expected|value of|(?:unrecognized|unknown) key|(?:error|status|with) code)s?"?:?|\bcode"?:) ?\[?$/i;

/** Words such as "is required", which show that the text before them is a name. */
const AFTER_NAME =
  /^ (?:is|was) (?:required|missing|not allowed|not defined|not a function)|^ (?:argument|field|property)\b/i;

/** A validator's message often starts a sentence with the name of a field, as in `"email" must be a string`. */
const SENTENCE_START = /(?:^|[.:;] )$/;
const REQUIREMENT = /^:|^ (?:must|should)\b/;

/** JSON keys whose value is the text of the error. That text is masked like a message, and not replaced as a whole. */
const ERROR_TEXT_KEY =
  /"(?:error|errors|message|msg|reason|type|status|title|detail|error_description|error_code)": ?$/i;

/** Words after which a number is a status or an error's code. */
const BEFORE_CODE =
  /(?:\b|_)(?:HTTP(?:\/[\d.]+)?|status|statusCode|code|subcode|errno|sqlstate|signal|error)"?[ :=(#]{0,3}$/i;
const CODE = /^(?:[A-Z]{1,4}-?)?\d[\dA-Z]{0,6}$/;

/** Words after which a number is an HTTP status, unless it counts something. */
const BEFORE_STATUS = /\b(?:answered|responded(?: with)?|returned):? $/i;
const PLURAL_NOUN = /^ [a-z]+s\b/;

const REASON_PHRASE =
  /^:? \(?(?:Bad (?:Request|Gateway)|Unauthorized|Payment|Forbidden|Not (?:Found|Impl)|Method|Request|Conflict|Gone|Payload|Unsupported|Unprocessable|Too Many|Internal|Service|Gateway)/;

const LETTERS_ONLY_ID = /^(?:[a-f]{8,}|[a-z]{2,5}_(?=\w*[a-z])(?=(?:[a-z]*[A-Z]){3})[A-Za-z]{12,})$/;

const NAME = /^[A-Za-z_$@][\w$@./-]{0,63}$/;

const PARTS = new RegExp(
  Object.entries({
    // `JSON.parse` quotes a piece of its input without escaping it.
    text: /(?<=token '.', ).{1,50}(?= is not valid JSON)/,
    quoted: /(?<!\\)"(?:[^"\\]|\\.)*(?:"|…$)|(?<!\w)'[^']*(?:'(?!\w)|…$)|`[^`]*(?:`|…$)/,
    url: /\b[a-z][a-z\d+.-]{1,20}:\/\/[^\s"'<>]*[^\s"'<>.,;:)]/,
    email: /\b[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}/,
    time: /\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?(?![\w-])|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d? [A-Z][a-z]{2}|[A-Z][a-z]{2} \d\d) \d{4} [\d:]{8}(?: GMT[+\d-]*)?/,
    address:
      /\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|(?<![\w:])\[?[\da-f]{0,4}(?::[\da-f]{0,4}){2,7}(?<=[\da-f])\]?(?::\d+)?(?!\w)|(?<=ENOTFOUND |EAI_AGAIN )[\w.-]+/,
    path: /(?<![\w/])(?:[A-Z]:)?(?:[/\\][\w.@%-]+){2,}\/?/,
    value: /(?<=\)=)\([^)\n]{0,500}\)/,
    word: /\w+(?:(?:-|(?<=\d)[.,:](?=\d))\w+)*/,
  })
    .map(([name, pattern]) => `(?<${name}>${pattern.source})`)
    .join('|'),
  'g',
);

/**
 * A message without the parts that vary from one job to the next: ids, numbers, times, addresses, URLs and quoted
 * values. An HTTP status, an error's code and a field's name stay, as they tell one fault from another.
 */
export function maskMessage(message: string): string {
  const text = shorten(message).replace(/\s+/g, ' ');
  let masked = '';
  let end = 0;
  for (const match of text.matchAll(PARTS)) {
    masked += text.slice(end, match.index);
    end = match.index + match[0].length;
    masked += maskPart(match, masked.slice(-30), text.slice(end, end + 30));
  }
  masked += text.slice(end);
  // Drop minus signs and collapse repeated placeholders, so that lists of different lengths give the same pattern.
  return masked
    .replace(/(?<![\w>])-(?=<n>)/g, '')
    .replace(/(<(?:n|id)>)(?:,? ?<(?:n|id)>)+/g, '$1')
    .replace(/((["']?)<\w+>\2)(?:,? ?\1)+/g, '$1')
    .replace(/,? ?…$/, '')
    .slice(0, LONGEST)
    .replace(/\p{Surrogate}$/u, '');
}

/**
 * Truncates a long message to limit the work. The word at the cut is removed, because half of an id may not be
 * recognised as an id.
 */
function shorten(message: string): string {
  if (message.length <= MOST_READ) return message;
  return `${message.slice(0, MOST_READ).replace(/[\w\\\p{Surrogate}-]{1,64}$/u, '')}…`;
}

function maskPart({ 0: part, groups = {} }: RegExpMatchArray, before: string, after: string): string {
  if (groups.word) return maskWord(part, before, after);
  if (!groups.quoted) return `<${Object.keys(groups).find((kind) => groups[kind] !== undefined)}>`;
  const [quote, inside] = [part[0], part.slice(1, -1)];
  if (ERROR_TEXT_KEY.test(before)) return `${quote}${/^\d{3}$/.test(inside) ? inside : maskMessage(inside)}${quote}`;
  const isKey = after.startsWith(':') && /[{,] ?$/.test(before);
  const isName = NAME.test(inside) && !/\d{3}/.test(inside) && (isKey || isNamed(before, after));
  return isName || (CODE.test(inside) && BEFORE_CODE.test(before)) ? part : `${quote}<value>${quote}`;
}

function maskWord(word: string, before: string, after: string): string {
  if (!/\d/.test(word)) return LETTERS_ONLY_ID.test(word) ? '<id>' : word;
  const isStatus =
    /^[1-5]\d\d$/.test(word) && (REASON_PHRASE.test(after) || (BEFORE_STATUS.test(before) && !PLURAL_NOUN.test(after)));
  const isCode = CODE.test(word) && BEFORE_CODE.test(before);
  const isField = /^[A-Za-z_]+\d$/.test(word) && (/[a-z]\.$/i.test(before) || isNamed(before, after));
  // Such as E11000 or ORA-00942, where it opens the message.
  const isLeadingCode = before === '' && /^[A-Z]{1,4}-?\d{3,5}$/.test(word);
  if (isStatus || isCode || isField || isLeadingCode) return word;
  return /^[\d.,:]+[a-zA-Z]{0,2}$/.test(word) ? '<n>' : '<id>';
}

function isNamed(before: string, after: string): boolean {
  return BEFORE_NAME.test(before) || AFTER_NAME.test(after) || (SENTENCE_START.test(before) && REQUIREMENT.test(after));
}
