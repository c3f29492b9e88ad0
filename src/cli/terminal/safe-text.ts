/** Characters that a terminal would treat as commands, or that would change the order of the text around them. */
const UNSAFE = /[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu;

function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Escapes control characters as JSON does, such as \u001b, but keeps line breaks. */
export function safeLines(text: string): string {
  const plain: Record<string, string> = { '\n': '\n', '\t': ' ', '\r': '' };
  return text.replace(UNSAFE, (character) => plain[character] ?? spellOut(character));
}

/**
 * Works like `safeLines`, but also joins the lines, so that stored text cannot imitate a line of the command's output.
 */
export function safeLine(text: string): string {
  return safeLines(text.replace(/[\r\n]+/g, ' '));
}
