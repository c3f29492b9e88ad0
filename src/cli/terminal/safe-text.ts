/** What a terminal would obey, or what would reorder the text around it. */
const UNSAFE = /[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu;

function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Text with its lines kept, and anything else that a terminal would obey spelt out as in JSON. */
export function safeLines(text: string): string {
  const plain: Record<string, string> = { '\n': '\n', '\t': ' ', '\r': '' };
  return text.replace(UNSAFE, (character) => plain[character] ?? spellOut(character));
}

/** Text on one line, so that it cannot pass for a line of the command's own. */
export function safeLine(text: string): string {
  return safeLines(text.replace(/[\r\n]+/g, ' '));
}
