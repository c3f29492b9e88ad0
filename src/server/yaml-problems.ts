import { type Document, type ErrorCode, isAlias, isMap, isNode, isScalar, isSeq, visit } from 'yaml';

/** Something wrong at a place in a file. */
export interface Problem {
  readonly offset: number;
  readonly message: string;
}

const QUOTE_IT = 'Put a value that holds punctuation or a variable in quotes';

/**
 * Replacements for parser messages that can quote the file, which may contain a secret, or that do not say how to fix
 * the problem.
 */
const REWORDED: Partial<Record<ErrorCode, string>> = {
  BAD_DIRECTIVE: 'a line must not start with %',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape. Use single quotes',
  BAD_SCALAR_START: `a value starts with a reserved character. ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: `a value holds ": ", or the next line is indented too far. ${QUOTE_IT}`,
  DUPLICATE_KEY: 'this name is given twice. Remove one',
  MULTIPLE_DOCS: 'the file must be one document. Remove the "---"',
  TAB_AS_INDENT: 'a tab cannot indent. Use spaces',
  TAG_RESOLVE_FAILED: `a value starts with "!". ${QUOTE_IT}`,
  UNEXPECTED_TOKEN: `there is an unexpected character. Check the brackets and the indentation. ${QUOTE_IT}`,
};

/** What keeps a document from being read as plain data. No message quotes the file. */
export function findYamlProblems(document: Document): Problem[] {
  // The first error tends to cause the rest.
  const [error] = [...document.errors, ...document.warnings];
  if (error) return [{ offset: error.pos[0], message: `not valid YAML: ${REWORDED[error.code] ?? error.message}` }];

  const problems: Problem[] = [];
  const resolved = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  visit(document, {
    Alias(_, alias, ancestors) {
      const target = alias.resolve(document);
      if (target && ancestors.includes(target))
        problems.push(problemAt(alias, 'an alias must not be inside its anchor'));
      if (!target) problems.push(problemAt(alias, `a value starts with "*" but names no anchor. ${QUOTE_IT}`));
    },
    Scalar(_, scalar) {
      if (
        typeof scalar.value === 'number' &&
        /^[-+]?\d+$/.test(scalar.source ?? '') &&
        !Number.isSafeInteger(scalar.value)
      )
        problems.push(problemAt(scalar, 'a number this long would lose digits. Put it in quotes'));
    },
    Pair(_, { key, value }) {
      // In braces, `secret:value` with no space is all one name, which a later message would print.
      if (value === null || !isScalar(key))
        problems.push(problemAt(key, `write "name: value", with a space after the colon. ${QUOTE_IT}`));
      else if (key.source === '<<') {
        const merged = resolved(value);
        if (!(isSeq(merged) ? merged.items.map(resolved) : [merged]).every(isMap))
          problems.push(problemAt(key, '"<<" takes a map, or the alias of one'));
      }
    },
  });
  return problems;
}

/** A problem at the place where a node starts. */
export function problemAt(node: unknown, message: string): Problem {
  return { offset: (isNode(node) && node.range?.[0]) || 0, message };
}
