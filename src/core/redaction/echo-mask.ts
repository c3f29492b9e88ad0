import { MASK, type Mask } from '../access/redactor.ts';
import { maskMessage } from '../dlq/mask-message.ts';
import { open, rootSlot, type Slot } from '../patch/json-tree.ts';

/** A shorter value would be found by chance in most texts, so it is masked only where it is the whole text. */
const SHORTEST = 3;
/** A shorter value is masked only as a whole word. */
const SHORTEST_INSIDE_WORDS = 6;
const WORD = /[\p{L}\p{N}]/u;

/** Builds the mask that hides the strings and numbers of these JSON texts wherever another text repeats them. */
export function echoMask(jsonTexts: readonly string[]): Mask {
  const values = new Set(jsonTexts.flatMap((text) => valuesIn(rootSlot(text))));
  const forms = [...new Set([...values].flatMap(formsOf).map(fold))].filter(({ length }) => length >= SHORTEST);
  return (text) => {
    if (values.has(text)) return MASK;
    const folded = fold(text);
    const spans = forms.flatMap((form) => spansOf(form, folded)).sort(([a], [b]) => a - b);
    let masked = '';
    let from = 0;
    for (const [start, end] of spans) {
      if (start >= from) masked += text.slice(from, start) + MASK;
      from = Math.max(from, end);
    }
    return masked + text.slice(from);
  };
}

function valuesIn(slot: Slot): string[] {
  const container = open(slot);
  if (container) return container.slots.flatMap(valuesIn);
  const text = slot.value as string;
  const value: unknown = JSON.parse(text);
  if (typeof value === 'number') return [text, String(value)];
  return typeof value === 'string' && value !== '' ? [value] : [];
}

/** The ways in which a receiver, a log or a cause's pattern commonly writes a value. */
function formsOf(value: string): string[] {
  const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const inAscii = inJson(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const inForm = new URLSearchParams({ v: value }).toString().slice(2);
  const pattern = maskMessage(value);
  return [
    value,
    value.trim().replace(/\s+/g, ' '),
    inJson(value),
    inJson(inJson(value)),
    inAscii,
    inAscii.replaceAll('/', '\\/'),
    inForm,
    encodeURIComponent(Buffer.from(value).toString()),
    ...(WORD.test(pattern.replace(/<\w+>/g, '')) ? [pattern] : []),
  ];
}

/** Lower case, with every character in its place. Only this one letter gets longer in lower case. */
function fold(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ');
}

function spansOf(form: string, text: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  const head = form.slice(0, SHORTEST_INSIDE_WORDS);
  for (let start = text.indexOf(head); start !== -1; start = text.indexOf(head, start + 1)) {
    let end = start + head.length;
    while (end - start < form.length && text[end] === form[end - start]) end++;
    // A stored text may have been cut in the middle of the value.
    const isEcho = end - start === form.length || text[end] === '…' || text.startsWith('...', end);
    const isInsideWord = WORD.test(text.charAt(start - 1)) || WORD.test(text.charAt(end));
    if (isEcho && (form.length >= SHORTEST_INSIDE_WORDS || !isInsideWord)) spans.push([start, end]);
  }
  return spans;
}
