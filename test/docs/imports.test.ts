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
