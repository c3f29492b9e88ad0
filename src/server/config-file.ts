import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type Scalar,
  visit,
} from 'yaml';
import type { z } from 'zod';
import { isCredential, type Secrets } from '../core/access/credentials.ts';
import { TLS_FILE_OPTIONS } from '../core/destinations/tls-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { describeIssue, sayRequired } from '../core/validate.ts';
import { substituteVariables } from './variables.ts';
import { findYamlProblems, type Problem, problemAt } from './yaml-problems.ts';

const VARIABLE_IN_PAYLOAD =
  "a payload is stored and shown, so it must not hold a variable. Use a step's env or a webhook's headers";

/** A file's settings, and the values that came into it from the environment. */
interface ConfigFile<Config> {
  readonly config: Config;
  readonly secrets: Secrets;
}

/** Reads a YAML file against a schema. Each problem is reported with its line, and never with the line's text. */
export function readConfigFile<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  env: NodeJS.ProcessEnv,
): ConfigFile<z.output<Schema>> {
  const lineCounter = new LineCounter();
  const stopIfAny = (problems: readonly Problem[]): void => {
    const lines = problems
      .slice(0, 10)
      .map(({ offset, message }) => `${path}:${lineCounter.linePos(offset).line}: ${message}`);
    if (lines.length > 0) throw new RepriseError('invalid_config', lines.join('\n'));
  };

  // Normalise the line endings. The parser does not treat a lone CR as one, so a comment on the first line would hide
  // the whole file.
  const source = readUtf8(path).replace(/\r\n?/g, '\n');
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true });
  stopIfAny(findYamlProblems(document));

  const secrets = { credentials: [] as string[], possible: [] as string[] };
  const substituted = new Set<unknown>();
  const variableProblems: Problem[] = [];
  visit(document, {
    Scalar(key, scalar, ancestors) {
      if (key === 'key' || typeof scalar.value !== 'string' || !scalar.value.includes('${')) return;
      const { text, values, problems } = substituteVariables(scalar.value, env);
      variableProblems.push(...problems.map((message) => problemAt(scalar, message)));
      if (values.length > 0 && isInPayload(ancestors)) variableProblems.push(problemAt(scalar, VARIABLE_IN_PAYLOAD));
      const option = String(ancestors.findLast(isPair)?.key);
      for (const [name, value] of values) {
        const isSecret =
          isCredential(name, value) || isCredential(option, value) || isInVendorPath(option, text, value);
        secrets[isSecret ? 'credentials' : 'possible'].push(value);
      }
      substituted.add(scalar);
      // `${NAME:-}` with NAME unset leaves the option out.
      scalar.value = text === '' ? undefined : text;
    },
  });
  stopIfAny(variableProblems);
  resolveTlsFiles(document, dirname(path));

  // Passing a reviver makes the parser drop undefined values. The limit on aliases is off, because the operator's own
  // file is trusted.
  const parse = (): z.ZodSafeParseResult<z.output<Schema>> =>
    schema.safeParse(document.toJS({ maxAliasCount: -1, reviver: (_, value) => value }) ?? {}, { error: sayRequired });
  // A variable's value is text, unless the schema wants a number there.
  for (const issue of parse().error?.issues ?? []) {
    const node = document.getIn(issue.path, true) as Scalar;
    const wantsNumber = issue.code === 'invalid_type' && issue.expected === 'number';
    if (wantsNumber && substituted.has(node) && /^\d+(\.\d+)?$/.test(String(node.value)))
      node.value = Number(node.value);
  }
  const parsed = parse();
  stopIfAny((parsed.error?.issues ?? []).map((issue) => problemOf(document, issue)));
  return { config: parsed.data as z.output<Schema>, secrets };
}

/**
 * Resolves certificate paths relative to the configuration file, so that they do not depend on where the server is
 * started.
 */
function resolveTlsFiles(document: Document, folder: string): void {
  visit(document, {
    Pair(_, { key, value }, ancestors) {
      if (String(ancestors.findLast(isPair)?.key) !== 'tls' || isInPayload(ancestors)) return;
      if (TLS_FILE_OPTIONS.includes(String(key)) && isScalar(value) && typeof value.value === 'string')
        value.value = resolve(folder, value.value);
    },
  });
}

/**
 * Whether a variable's value is in the path of a vendor's `baseUrl`. Such a value is treated as a credential, because a
 * relay may take its credential in the path, and vendors' replies are masked only for known credentials.
 */
function isInVendorPath(option: string, url: string, value: string): boolean {
  const path = option === 'baseUrl' ? (URL.parse(url)?.pathname ?? '/') : '/';
  // The variable may be a part of the path, or the whole URL.
  return path !== '/' && (path.includes(value) || value.includes(path));
}

/** Whether the path leads into `schedules.NAME.payload`. */
function isInPayload(ancestors: readonly unknown[]): boolean {
  const [section, , option] = ancestors.filter(isPair).map(({ key }) => String(key));
  return section === 'schedules' && option === 'payload';
}

function problemOf(document: Document, issue: z.core.$ZodIssue): Problem {
  const path = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  const message = (issue.code === 'invalid_key' ? issue.issues[0] : issue)?.message ?? '';
  // A schema's message may start by quoting the value, which could be a secret in the wrong place. Remove the value,
  // unless it is a short number with an optional unit.
  const discreet = message.replace(/^"(?![\d.]{1,9} ?[a-z]{0,7}" ).*" (?=is not )/is, 'the value ');
  return { offset: offsetOf(document, path), message: describeIssue(issue.path, discreet) };
}

function readUtf8(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const known: Record<string, string> = {
      ENOENT: 'there is no such file',
      ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
    };
    throw new RepriseError('invalid_config', `Cannot read ${path}: ${known[code ?? ''] ?? message}.`);
  }
}

/** The position in the file of the option at `path`. If that option is missing, the position of its nearest parent. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const part of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === part) : undefined;
    node = isSeq(node) ? node.items[Number(part)] : pair?.value;
    const place = pair?.key ?? node;
    if (isNode(place) && place.range) offset = place.range[0];
  }
  return offset;
}
