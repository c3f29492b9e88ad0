const NODE_VERSION = /^Node\.js v\d/;
const STACK_FRAME = /^\s+at \S/;

/**
 * The line of a failed command's output that best says what went wrong. That is the last one, unless the output ends
 * with a stack trace. The lines must not be blank.
 */
export function errorLineOf(lines: readonly string[]): string | undefined {
  if (!NODE_VERSION.test(lines.at(-1) ?? '')) return lineBeforeStack(lines);
  // For an uncaught error, Node prints the place, the source line, a row of carets, the error, and its own version.
  const carets = lines.findLastIndex((line, index) => /^\s*\^+\s*$/.test(line) && /:\d+$/.test(lines[index - 2] ?? ''));
  if (carets !== -1) return lines[carets + 1];
  return lines.findLast((line) => /^\w*Error\b/.test(line)) ?? lineBeforeStack(lines.slice(0, -1));
}

/** The frames of a stack are indented, and Node may follow them with the error's properties in braces. */
function lineBeforeStack(lines: readonly string[]): string | undefined {
  const index = lines.findLastIndex((line) => !/^(\s|}$)/.test(line));
  const endsWithStack = index !== -1 && lines.slice(index + 1).some((line) => STACK_FRAME.test(line));
  return lines.at(endsWithStack ? index : -1);
}
