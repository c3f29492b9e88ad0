import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { expect, it } from 'vitest';
import { ROUTES } from '../../src/http/routes/index.ts';
import { readSettings } from '../../src/server/settings.ts';
import { tempFolder } from '../support/temp-folder.ts';

/** The variables in the manual's configurations whose URLs are not HTTPS. */
const URL_SCHEMES: Record<string, string> = { AMQP_URL: 'amqp', REDIS_URL: 'redis' };

const ROOT = resolve(import.meta.dirname, '../..');
const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name.replaceAll(sep, '/')}`),
];

const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');

function snippets(language: string) {
  const fence = new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms');
  return PAGES.flatMap((page) =>
    [...read(page).matchAll(fence)].map(([, text = ''], index) => ({
      name: `${page.replace(/\W/g, '-')}-${index + 1}`,
      text,
    })),
  );
}

/** A project that has Reprise, and the packages that the snippets import, installed. */
function consumerFolder() {
  const folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/reprise-queue'));
  for (const name of readdirSync(join(ROOT, 'node_modules')))
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  return folder;
}

it('has TypeScript that compiles against the built package', () => {
  const folder = consumerFolder();
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    noEmit: true,
    skipLibCheck: true,
    module: 'nodenext',
    moduleDetection: 'force',
    types: ['node'],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  // A snippet may take an instance for granted.
  writeFileSync(
    join(folder, 'given.d.ts'),
    "export {};\ndeclare global { const reprise: import('reprise-queue').Reprise; }",
  );
  const all = snippets('ts');
  for (const { name, text } of all) writeFileSync(join(folder, `${name}.ts`), text);
  const { stdout, status } = spawnSync(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], {
    cwd: folder,
    encoding: 'utf8',
  });
  expect(all.length).toBeGreaterThan(5);
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});

it.each(snippets('yaml'))('has a configuration that the server accepts in $name', ({ text }) => {
  const config = join(tempFolder(), 'reprise.yaml');
  writeFileSync(config, text);
  const variables = [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name = '']) => [
    name,
    name.endsWith('URL') ? `${URL_SCHEMES[name] ?? 'https'}://service.example/` : `whsec_${'A'.repeat(32)}`,
  ]);
  expect(() => readSettings({ config }, Object.fromEntries(variables))).not.toThrow();
});

it('has links that all lead somewhere', () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(join(ROOT, target))) return `${page}: ${link}`;
      const anchors = [...read(target).matchAll(/^#+ (.*)/gm)].map(([, title = '']) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
      return anchor && !anchors.includes(anchor) ? `${page}: ${link}` : [];
    }),
  );
  expect(broken).toEqual([]);
});

it('has every page in the table of the README', () => {
  const readme = read('README.md');
  expect(PAGES.filter((page) => page !== 'README.md' && !readme.includes(`](${page})`))).toEqual([]);
});

it('names only source files and folders that exist', () => {
  const paths = PAGES.flatMap((page) => read(page).match(/(?<=`)(?:src|test|panel)\/[\w./-]*(?=`)/g) ?? []);
  expect(paths).not.toEqual([]);
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

it('lists exactly the routes that the API has', () => {
  const listed = new Set(
    [...read('docs/reference/http.md').matchAll(/`((?:GET|POST|PATCH|DELETE) \/[^`]*)`/g)].map(([, route]) => route),
  );
  expect([...listed].sort()).toEqual(ROUTES.map(({ method, path }) => `${method.toUpperCase()} ${path}`).sort());
});
