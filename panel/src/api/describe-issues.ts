/** One thing that the API found wrong with a request. */
export interface Issue {
  path: string[];
  message: string;
}

function capitalize(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase());
}

/** The issues as sentences that name each field as a form does: "Name must not be empty." */
export function describeIssues(issues: readonly Issue[]): string {
  return issues
    .map(({ path, message }) => {
      const field = path.findLast((part) => !/^\d+$/.test(part))?.replaceAll('_', ' ');
      const link = /^(must|is|has) /.test(message) ? ' ' : ': ';
      const sentence = capitalize(field ? field + link + message : message);
      return /[.?]$/.test(sentence) ? sentence : `${sentence}.`;
    })
    .join(' ');
}
