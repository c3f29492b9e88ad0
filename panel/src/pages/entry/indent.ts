import { format } from 'jsonc-parser';

/** JSON text laid out on lines. Only white space changes, so every number and key stays as it was written. */
export function indent(text: string): string {
  // The edits are applied here because the library's `applyEdits` copies the whole text for each edit, which is too
  // slow for a large payload.
  let end = 0;
  const parts = format(text, undefined, { insertSpaces: true, tabSize: 2, eol: '\n' }).map((edit) => {
    const kept = text.slice(end, edit.offset);
    end = edit.offset + edit.length;
    return kept + edit.content;
  });
  return parts.join('') + text.slice(end);
}
