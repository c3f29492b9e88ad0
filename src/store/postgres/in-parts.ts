import { inputLength, type Row, type Statement } from '../statement.ts';

/**
 * The most text in one part. The client and the server each copy an array several times, and that gets much slower for
 * larger arrays.
 */
const PART_CHARACTERS = 8 * 1024 * 1024;

/** Runs statements with any large input cut into parts, and gives the rows of each statement whole. */
export async function runInParts(
  statements: readonly Statement[],
  run: (parts: readonly Statement[]) => Promise<Row[][]>,
): Promise<Row[][]> {
  const groups = statements.map(partsOf);
  if (groups.every((parts) => parts.length === 1)) return run(statements);
  const results = await run(groups.flat());
  return groups.map((parts) => results.splice(0, parts.length).flat());
}

function partsOf(statement: Statement): Statement[] {
  const { input = [] } = statement;
  const texts = input.filter(({ type }) => type === 'text');
  const starts = [0];
  let characters = 0;
  for (let row = 0; row < inputLength(texts); row++) {
    if (characters > PART_CHARACTERS) {
      starts.push(row);
      characters = 0;
    }
    for (const { values } of texts) characters += (values[row] as string | null)?.length ?? 0;
  }
  if (starts.length === 1) return [statement];
  return starts.map((start, index) => ({
    ...statement,
    input: input.map((column) => ({ ...column, values: column.values.slice(start, starts[index + 1]) })),
  }));
}
