/** One thing that the API found wrong with a request. */
export interface Issue {
  path: string[];
  message: string;
}

function capitalize(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase());
}

function fieldAt(path: readonly string[]): string | undefined {
  const [first, index, member] = path;
  // A JSON Patch is typed as one text, so its issues must say which operation they are about.
  if (first === 'patch' && index !== undefined)
    return `${member ? `"${member}" in ` : ''}operation ${index} of the patch`;
  return path.findLast((part) => !/^\d+$/.test(part))?.replaceAll('_', ' ');
}

/** The issues as sentences that name each field as a form does: "Name must not be empty." */
export function describeIssues(issues: readonly Issue[]): string {
  return issues
    .map(({ path, message }) => {
      const field = fieldAt(path);
      const link = /^(must|is|has) /.test(message) ? ' ' : ': ';
      const sentence = capitalize(field ? field + link + message : message);
      return /[.?]$/.test(sentence) ? sentence : `${sentence}.`;
    })
    .join(' ');
}
