import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { expect, it } from 'vitest';

const ROOT = resolve(import.meta.dirname, '../..');
const SOURCE = join(ROOT, 'src');
const PANEL = join(ROOT, 'panel/src');

/** The rows of the architecture page's table of modules, from the outside in. */
const LAYERS = [
  ...readFileSync(join(ROOT, 'docs/internals/architecture.md'), 'utf8').matchAll(/^\| ((?:`\w+\/`(?:, )?)+) /gm),
].map(([, cell = '']): string[] => cell.match(/\w+/g) ?? []);

const depthOf = (path: string) => LAYERS.findIndex((folders) => folders.includes(path.split(/[/\\]/)[0] ?? ''));

const FILES = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' }).filter((path) => /[/\\].*\.ts$/.test(path));

const importsIn = (code: string) => [...code.matchAll(/(?:from |import[( ])'([^']+)'/g)].map(([, name = '']) => name);

const importsOf = (file: string) => importsIn(readFileSync(join(SOURCE, file), 'utf8'));

it('has every module in the table of the architecture page, importing only downwards', () => {
  const wrong = FILES.flatMap((file) =>
    importsOf(file)
      .filter((name) => name.startsWith('.'))
      .map((name) => relative(SOURCE, resolve(SOURCE, dirname(file), name)))
      .filter((target) => depthOf(file) === -1 || depthOf(target) < depthOf(file))
      .map((target) => `${file} imports ${target}`),
  );
  expect(wrong).toEqual([]);
});

it("keeps Node's modules out of the core", () => {
  const core = FILES.filter((file) => file.startsWith('core'));
  expect(core.flatMap(importsOf).filter((name) => name.startsWith('node:'))).toEqual([]);
});

it('lets the panel take code only from the core, and nothing but types from the other modules', () => {
  const taken = readdirSync(PANEL, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) =>
      importsIn(readFileSync(join(PANEL, file), 'utf8').replace(/^(?:import|export) type [^;=]+;/gm, ''))
        .filter((name) => name.startsWith('.'))
        .map((name) => ({ file, target: resolve(PANEL, dirname(file), name) }))
        .filter(({ target }) => !target.startsWith(PANEL)),
    );
  expect(taken).not.toEqual([]);
  expect(taken.filter(({ target }) => !target.startsWith(join(SOURCE, 'core', sep)))).toEqual([]);
});

/** For each source file of the library and the panel, the files that it imports. Paths are relative to the root. */
function readImportGraph() {
  const files = [SOURCE, PANEL].flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((file) => /\.tsx?$/.test(file))
      .map((file) => join(folder, file)),
  );
  return new Map(
    files.map((file) => [
      relative(ROOT, file),
      importsIn(readFileSync(file, 'utf8'))
        .filter((name) => name.startsWith('.'))
        .map((name) => relative(ROOT, resolve(dirname(file), name))),
    ]),
  );
}

/** Finds at least one cycle in each group of files that import each other, and writes it as `a -> b -> a`. */
function findCycles(graph: ReadonlyMap<string, readonly string[]>) {
  const cycles = new Set<string>();
  const visited = new Set<string>();
  const visit = (file: string, importers: readonly string[]) => {
    if (importers.includes(file)) cycles.add([...importers.slice(importers.indexOf(file)), file].join(' -> '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const imported of graph.get(file) ?? []) visit(imported, [...importers, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return [...cycles];
}

it('has no import cycle, not even one that imports only types', () => {
  expect(findCycles(readImportGraph()).join('\n')).toBe('');
});

it('names the files in a cycle, and does not mistake a shared import for one', () => {
  const graph = { entry: ['a', 'shared'], a: ['b', 'shared'], b: ['c'], c: ['a'], shared: [] };
  expect(findCycles(new Map(Object.entries(graph)))).toEqual(['a -> b -> c -> a']);
});
